"""What chapter 21 says of its figures."""

strong, weak = aucs["C⁻ = 0.001"], aucs["C⁻ = 1"]
assert aucs.loc[1].max() < 0.55 and strong[18] > logistic > weak.max() > 0.65
assert round((~bad).sum() / bad.sum()) == 18 and 250 < bad_seen.sum() < 270
assert mean_score > 5 * bad_held_out.mean()

assert np.ptp(curves.easy) > 0.03 and curves.loc[10:].apply(np.ptp).max() < 0.01
ahead = lifts.ours / lifts.paper - 1
assert ahead["Easy lift"] > 0 and round(ahead["Hard lift"], 2) == -0.08

assert np.allclose(directions["w"], directions["between the means"], rtol=1e-3)
assert np.allclose(rescaled.before, rescaled.now, atol=1e-4)
