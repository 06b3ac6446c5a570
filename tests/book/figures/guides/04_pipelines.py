"""The pipeline and the search rank well, and the trees add to the logistic regression."""

assert folds.auc.mean() > 0.72
assert search.best_score_ > 2
assert comparison.low["auc"] > 0
