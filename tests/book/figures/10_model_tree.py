"""What the chapter on model trees says of its figures."""

# The toy
assert 0 < slopes["root"] < 1 and np.allclose(slopes.iloc[1:], [2, -2], atol=0.3)
saved = decisions["E_L"] - decisions["E_T"]
assert pruned.column == 0 and saved["root"] > 10 * saved.drop("root").abs().max()
assert shrunk.column == 0 and [child.children for child in shrunk.children] == [(), ()]

# The customers, and the applicants
assert on_new_rows[1] > on_new_rows[0] + 0.01
assert compared.at["unpruned", "high"] < 0
assert compared.drop("unpruned").eval("low < 0 < high").all()

# The edges
assert by_error.n_leaves_ == 1 < by_shrinking.n_leaves_
assert np.median(n_leaves) == 1 < max(n_leaves)

# The benchmark
assert (gains[list(ways)].idxmax(axis=1) == "default").mean() > 0.5
segment, churn = scores.loc["segment"], scores.loc["kdd-churn"]
assert segment["unpruned"] > segment["log loss"] + 0.01 and leaves.loc["segment", "log loss"] < 2
assert churn["unpruned"] < churn["root alone"] < churn["shrink, 23%"]
behind = scores.rsub(scores["entropy, error"], axis=0).loc[["hmeq", "adult"]]
assert (behind["shrink, 23%"] > 0).all()
made_up_for = 1 - behind["default"] / behind["shrink, 23%"]
assert made_up_for["hmeq"] >= 1 and round(made_up_for["adult"], 2) == 0.35

# The answers
assert by_auc.depth_ < by_entropy.depth_
assert unsplit.n_leaves_ == 1
assert not clear_gain(np.array([1.9, 1.9, 0, 0])) and clear_gain(np.array([0.01, 0.01, 0.01, 0]))
