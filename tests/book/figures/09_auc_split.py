"""What the chapter on the AUC split says of its figures."""

assert 0.6 < merits["AUC gain"].idxmax() < 0.8 and merits["gain ratio"].idxmax() > 0.95
assert (chosen["share of rows"] - 0.5).abs().idxmax() == "entropy"
assert chosen["goes left"].str.split().str[0].is_unique

# The loans
assert all(aucs.mean().idxmax() == 3 and aucs.mean().max() < 0.74 for aucs in by_depth.values())
assert round(on_loans.at[3, "lead of the AUC split"], 2) == 0.02 and on_loans.at[3, "low"] > 0
assert on_loans.at[8, "high"] < 0

# The contest
assert shapes["depth"].idxmax() == shapes["balance"].idxmin() == "entropy"
unpruned = leads.loc["unpruned"]
assert (unpruned["lead"] > unpruned["±"]).all()
assert (unpruned["lead"] < unpruned["in the paper"]).iloc[1:].all()
with_indicators = trees["experiment"].str.fullmatch(r"LMT (AUC|entropy) \+ pruning on X_[OS]")
assert (trees.loc[with_indicators, "leaves"] == 1).mean() > 0.95
filled = leads.loc["pruned", "filled"]
assert abs(filled["lead"]) < filled["±"] and trees["split"].nunique() == 25

# The answers
assert np.isclose(*diluted["AUC"])
assert diluted["gain ratio"].iloc[1] < diluted["gain ratio"].iloc[0] / 5
assert rivals["gain ratio"].idxmax() == "sure" and np.allclose(rivals["AUC"], [0.525, 0.6])
