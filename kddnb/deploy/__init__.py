"""A model outside a notebook: its file, SQL, records, long files, clusters and the report."""
