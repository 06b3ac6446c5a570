"""What chapter 5 says of its figures."""

assert np.isclose(path[1], -1.6) and np.isclose(path[5], np.log(1 / 9))
assert held_out > 0.82
assert (largest[["Records = yes", "Income is missing", "Job = partime"]] > 0).all()
assert (largest[["Job = fixed", "Home = owner", "Seniority"]] < 0).all()

assert len(LogisticRegressionClassifier().fit(loans, bad_loan).terms_) == 74
assert bad_loan.sum() == 517 and len(penalties) == 6
validated, by_rate = penalties["cross-validated"], auc(bad_loan, loans.int_rate)
assert validated.idxmax() == 0.01 and validated[100] < by_rate < validated.max() < by_rate + 0.02

errors = (shown.fitted - shown.true).groupby(when).mean()
assert errors["at night"] < min(errors["by day"], 0)

assert (contest.loc["AdaBoost"] > contest.loc["LR"]).all()
closed = (bent.loc["LR + splines"] - bent.loc["LR"]) / (bent.loc["AdaBoost"] - bent.loc["LR"])
assert closed.min() > 0.85

assert np.isclose(total, y.sum(), atol=0.01)
straight, with_column, truth = night_aucs
assert 0.02 < truth - straight < 0.1 and with_column - straight > (truth - straight) / 2
assert gain.low["auc"] < 0 < gain.high["auc"]
assert coefficients["Amount"] > 0 > coefficients["Price"]
