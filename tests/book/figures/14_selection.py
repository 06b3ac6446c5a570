"""What the chapter on feature selection says of its figures."""

assert outside > 0.7 and abs(inside - 0.5) < 0.1

assert loans.shape[1] == 22 and bad.sum() == 517
assert (by_size["difference"] > 0).all() and by_size["difference"].idxmax() == 2
assert (by_size["low"] < 0).mean() > 0.5
assert (steps.index[0], steps.index[-1]) == ("int_rate", "sub_grade")
assert (steps.iloc[-1] < steps.iloc[-2]).all()
assert (steps.max() - steps.iloc[2] < 0.001).all()
assert (steps["wrapper's mark"] - steps["held-out AUC"]).abs().max() < 0.01

assert ranked.copies_ == {"yearly": "bill"}
assert not any("survey" in name for name in ranked.get_feature_names_out())

assert (real["gain"] > 0.01).all() and real["AUC"].groupby(level=0).diff().abs().max() < 0.01
assert run.n_selected == 8
assert small["gain"][["forward", "backward"]].min() > 0.01 and small["gain"]["by gain ratio"] < 0
assert (small["gain"] < small["±"])[["forward", "backward"]].all()
assert small["AUC"]["all the columns"] > small["AUC"].drop("all the columns").max() + 0.02

assert worth(three_by(worth)) > 0.89 and moved(three_by(moved)) < 0.61
assert both.scores_.loc["bill"].equals(both.scores_.loc["power"]) and both.copies_ == {}
assert orders["floor 100"][:3] == ["balance", "usage", "plan"]
assert orders["floor 0"].index("town") < orders["floor 0"].index("plan")
