"""What the chapter on combining scores says of its figures."""

by_bagging = bagged.iloc[-1] - bagged.iloc[0]
assert by_bagging["deep trees"] > 0.1 and by_bagging["logistic regressions"] < 0.01
assert bagged.iloc[-1].idxmax() == "logistic regressions"
assert np.allclose(sampling["all pairs"], sampling["sample"], atol=0.02)

assert np.ptp(results["equal votes"]) == 0 and results.iloc[-1].idxmin() == "equal mean"
assert results["weighted mean"].min() > results["best member"].max() + 0.01
searched = found.drop("equal")
assert np.ptp(searched.AUC) < 0.005 and searched.AUC.min() > found.AUC["equal"]
assert search_weights(y, np.c_[good, 1 - other]).tolist() == [1, 0]

assert (gains["gain"].round(2) == 0.01).all() and np.ptp(gains["gain"]) < 0.005
assert alone.idxmin() == "bagged trees" and weights[-1] > 0.15

ours = cells.set_index(["table", "row"]).ours
assert ours[4].idxmax() == "LMT" and np.ptp(ours[5]) < np.ptp(ours[4])
assert added["gain"].abs().max() < 0.0015

assert np.isclose(best, 2 / 3)
assert lost["uniform"] > 0.01 and abs(lost["gradient"]) + abs(lost["nelder-mead"]) < 1e-6
assert leaky[-1] > 0.99
