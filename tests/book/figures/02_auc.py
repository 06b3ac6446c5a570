"""What chapter 2 says of its figures."""

rule, nothing = judged.loc["15% or more"], judged.loc["flag nothing"]
assert round(nothing.accuracy, 2) == 0.95 and rule.accuracy < 0.8
assert round(rule["true positive rate"], 1) == 0.6
assert abs(rule["false positive rate"] - 0.25) < 0.03
assert blocks.positive.tolist() == [1, 0, 1, 0] and blocks.negative.tolist() == [0, 1, 1, 1]
assert auc(small_y, small_score) == 0.75
assert round(by_column["int_rate"], 2) == 0.74 and by_column.drop("int_rate").max() < 0.62
assert ceiling < 0.9
assert stumps.ours.idxmin() == stumps.paper.idxmin() == "Churn" and stumps.spread.max() > 0.01

assert np.isclose(heavy, auc(y, rate))
assert round(auc(y, rate) - auc(y, flagged), 2) == 0.07
assert np.isclose(auc(y, flagged), (found + 1 - alarms) / 2)
assert 0.72 < by_position < 0.78
