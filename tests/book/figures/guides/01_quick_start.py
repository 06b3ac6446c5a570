"""One customer in twelve leaves, June keeps May's promise, and the plot is as described."""

assert round(1 / may.target.mean()) == 12
assert parts.bill.min() > 0.7
assert abs(kddnb.auc(june.target, ranking.score) - promised.auc) < 0.02
assert 0.55 < reached < 0.65
