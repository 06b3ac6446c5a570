"""What the further UCSD experiments say of the real results."""

gains = real.set_index(["model", "study"]).sort_index()
assert len(gains) == 18 and gains.gain_low["LR + splines"].min() > 0
assert gains.gain_low.filter(like="AdaBoost").max() <= 0

for _, part in leaks.groupby("study"):
    lifts = part.pivot_table("lift", "how", "model", sort=False)
    assert (lifts.iloc[-1] > lifts.iloc[0] + 0.1).all()
assert lifts.idxmax(axis=1).iloc[[0, -1]].tolist() == ["stumps", "large trees"]
