"""What the chapter on LogitBoost says of its figures."""

assert distance < 1e-6
assert np.isclose(means["our weights"], y.mean()) and means["textbook weights"] < y.mean() / 2

# The loans
assert went_bad.sum() == 517 and len(short.to_frame()) <= 11
assert compared.at["10 iterations", "low"] > 0
assert compared["difference"].abs().is_monotonic_decreasing

# The safeguard
assert losses["whole steps"].max() > 2 * losses.iloc[0, 0]
assert losses["with the safeguard"].is_monotonic_decreasing

# Gradient boosting
for version in ("plain", "scikit-learn"):
    large, small = (curves[f"{version}, learning rate {eta}"] for eta in (0.5, 0.1))
    assert large.idxmax() < small.idxmax() and large.iloc[-1] < large.max() - 0.01
    assert large.iloc[-1] < small.iloc[-1] and 0.005 < small.iloc[-1] - linear < 0.015
assert curves.max().idxmax() == "plain, learning rate 0.5"
assert apart < 1e-5

# The contest
behind = contest["model tree"] - contest["LogitBoost"]
assert (behind[["kdd-appetency", "kdd-churn"]].abs() < 0.015).all()
assert behind["kdd-upselling"] > 0.03

# The answers
assert np.allclose(before, after)
assert np.isclose(z, 3) and np.isclose(smaller, 50 / 3)
assert by_length[10] < by_length[50] - 0.01 and abs(by_length[200] - by_length[50]) < 0.003
