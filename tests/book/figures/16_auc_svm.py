"""What the chapter on the AUC SVM says of its figures."""

assert bad.sum() == 517
assert results["rival"]["SVM on rows"] < 0.53
assert np.abs(on_rows(None).fit(loans, bad)[-1].coef_).max() < 0.01
assert abs(results["lead"]["SVM on weighted rows"]) < 0.02
assert results["low"]["logistic, C = 100"] > 0 > results["lead"]["logistic, C = 0.01"]
assert results["rival"].idxmax() == "logistic, C = 0.01"

overall = cells[cells.column == "Score"].set_index("row")
assert (scores.ours - scores.paper).idxmax() == "Up-selling"
assert overall.paper.idxmin() == "SVMPerf" and overall.ours.max() - overall.ours["SVMPerf"] < 0.02

assert np.allclose(100 * stiff.coef_[0], between, atol=1e-3)
assert round(flagged["with"] - flagged["without"], 1) == 0.1 and largest == "flag"
