"""What chapter 3 says of its figures."""

assert np.isclose(lift_at(orders[0], small_score), 3.125)
assert table.lift.is_monotonic_decreasing and 0.45 < table.gain[2] < 0.55
assert precision.max() < 0.5
assert abs(best.top - table.top[table.rate > cost / value].max()) < 0.1
assert curve.profit[curve.top.between(0.1, 0.25)].min() > 0.75 * best.profit
assert curve.profit[curve.top > 0.5].max() < 0

full, sampled, restored = map(pd.Series, samples.values())
assert abs(sampled.AUC - full.AUC) < 0.02
assert sampled.lift < full.lift - 0.5 and sampled.precision > 3 * full.precision
assert np.allclose(restored, full, rtol=0.05)

gains = 0.2 * final.estimate
assert gains["easy"] > 0.8 and round(gains["hard, linked"], 1) == 0.6
assert ours.estimate["hard"] > ours.estimate["hard, linked"]

assert abs(best_top - len(pays) / 10) < 0.1
before, after = damage.loc["before"], damage.loc["after"]
assert np.isclose(before.lift, after.lift) and (after < before - 0.05).drop("lift").all()
