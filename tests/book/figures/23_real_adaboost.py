"""What chapter 23 says of its figures."""

assert curves[4][0] > curves[1][0] and curves[4][-1] < curves[1][-1]

assert (aucs.loc[4] < aucs.loc[1]).all() and 250 < bad_seen.sum() < 270
assert (aucs["learning rate 0.1"] > aucs["learning rate 1"] + 0.03).all()

assert (real.variant[real.groupby("study").auc.idxmax()] == "1-split").all()
assert lines["1-split"].idxmax() <= 25 and lines["4-split"][100] < lines["1-split"][100] - 0.05
ahead = lifts > lifts.loc["the paper's, 1/20"]
assert ahead.loc["AdaBoost"].all() and ahead.loc["AdaBoost, 1/20"].tolist() == [True, False]

assert np.allclose(after, np.sqrt(plus * minus))
assert final["four splits, small steps"] > final["stumps"] > final["four splits"]
