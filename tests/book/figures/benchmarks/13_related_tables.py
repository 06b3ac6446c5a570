"""We lead on every problem, are far faster, scale, and give one score everywhere."""

assert aucs.drop(columns="featuretools").gt(aucs.featuretools, axis=0).all(axis=None)
f1 = found.dropna()
assert (f1["frozen"] < f1["as of 2010"]).all() and (f1["as of 2010"] < f1["readable, seed 0"]).all()
assert found["featuretools' seconds"].sum() > 30 * found.seconds.sum()
assert (sizes.iloc[1] < 12 * sizes.iloc[0]).all()
assert served[["live", "SQLite", "DuckDB", "PostgreSQL"]].max(axis=None) < 1e-9
assert speed.ratio["handbook"] < 5 and served["average precision"]["handbook"] >= 0.73
