"""The plan is nearly the best, June goes as May promised, and a bill in cents is noticed."""

assert ranker.warnings_ == []
assert plan.profit > 0.9 * forecast.profit.max()
assert round(plan.top, 2) == 0.25
assert abs(found.estimate["auc"] - promised) < 0.03
assert abs(leavers - called.score.sum()) < 0.15 * leavers
assert any("bill" in str(warning.message) for warning in told)
assert (in_cents.score >= COST / VALUE).sum() > 1.5 * len(contacts)
