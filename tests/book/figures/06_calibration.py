"""What chapter 6 says of its figures."""

natural, heavy = (calibration_table(y, p) for p in forecasts.values())
assert (natural.predicted - natural.observed).abs().max() < 0.03
assert (heavy.predicted > 4 * heavy.observed).all()

losses_only = scored[["Brier", "log loss"]]
assert abs(scored.AUC["class weights"] - scored.AUC["as it comes"]) < 0.005
assert (losses_only.loc["class weights"] > 2 * losses_only.loc["the base rate"]).all()
assert np.allclose(mended.loc["class weights, corrected"], mended.loc["as it comes"], rtol=0.02)

assert trials.index[trials.difference > 0].tolist() == [("tree", "down")]
assert trials.low["tree", "down"] > 0 > trials.high["logistic", "down"]
assert trials.high["tree", "up"] < 0 and trials.high["tree", "weight"] < 0
leaves = sizes["leaves in the last fold"]
assert leaves["left alone"] > 5 * leaves["down-sampled"]
assert abs(leaves["left alone, leaves of 1,000"] - leaves["down-sampled"]) <= 1
assert sizes.AUC["left alone, leaves of 1,000"] > sizes.AUC["down-sampled"]

at_half, by_weights, by_cut_off = decided.recall
assert at_half < 0.02 and abs(by_weights - by_cut_off) < 0.02
assert round(2 * y.mean(), 1) == 0.1 and round(r) == 18

assert (maps["log loss"] < scored["log loss"]["the base rate"]).all()
assert np.allclose(maps["log loss"], scored["log loss"]["as it comes"], rtol=0.02)
assert maps.AUC["isotonic"] < maps.AUC["Platt"]

assert len(contest) == 5 and (contest.gain_low < 0).all() and (contest.gain_high > 0).all()
assert (contest.gain_high / contest.estimate).max() < 0.012

assert (weighted > 0.1).mean() > 0.9 and profits["class weights"] < 0
assert 0.85 < profits["class weights, corrected"] / profits["as it comes"] <= 1
assert np.mean(leaky) > 0.9 and honest < 0.58
assert abs(losses["Platt"] - losses["prior correction"]) < 0.003
