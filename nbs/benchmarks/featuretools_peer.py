"""Make featuretools' default features for the problem in a folder, and time that.

featuretools does not run on pandas 3, so this runs in an environment of its own.
"""

import json
import sys
import time
from pathlib import Path

import featuretools as ft
import pandas as pd

folder = Path(sys.argv[1])
schema = json.loads((folder / "schema.json").read_text())
start = time.process_time()
tables = ft.EntitySet()
for name, roles in schema["tables"].items():
    frame = pd.read_parquet(folder / f"{name}.parquet")
    tables.add_dataframe(frame, name, make_index=roles["index"] not in frame, **roles)
for parent, key, child in schema["joins"]:
    tables.add_relationship(parent, key, child, key)
features, _ = ft.dfs(
    entityset=tables,
    target_dataframe_name=schema["target"],
    cutoff_time=pd.read_parquet(folder / "cuts.parquet"),
    include_cutoff_time=False,
)
print(time.process_time() - start)
features.reset_index(drop=True).to_parquet(folder / "features.parquet")
