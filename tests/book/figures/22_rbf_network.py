"""What chapter 22 says of its figures."""

assert moved < 0.15
assert aucs.by_class[2] > aucs.blind[2] + 0.05 and aucs.blind[40] > aucs.blind[2] + 0.1
assert on_loans.blind[10] > 0.74 and on_loans.by_class[40] < on_loans.by_class[10] - 0.02

assert set(pd.read_csv("results/ucsd_choices.csv").query("model == 'RBF'").variant) == {"by_class"}
ahead = lifts / lifts.loc["the paper's"] - 1
assert round(ahead.hard["RBF"], 2) == -0.15 and ahead.easy["RBF"] > 0
assert (ahead.loc["RBF, blind"] < -0.05).all()
assert len(seeds) == 20 and seeds.lift.max() < lifts.hard["the paper's"]

assert np.isclose(abs(found - 0.5), abs(by_distance - 0.5), atol=1e-4)
assert auc(y, unscaled) < 0.57 and auc(y, scaled) > 0.65
