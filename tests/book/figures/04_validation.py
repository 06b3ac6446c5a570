"""What chapter 4 says of its figures."""

assert on_training_rows > 0.999 and by_fold.auc.mean() < 0.7
assert sizes["on the training rows"].idxmax() == sizes["cross-validated"].idxmin() == 1
assert round(sizes["cross-validated"].max(), 2) == 0.80  # chapter 5 quotes this

assert len(patients) == 133 and identified > 0.5
assert (logs.groupby("id")[traits].nunique() == 1).all().all()
assert by_patient - 0.5 < (by_row - 0.5) / 3

assert alone.idxmax() == "dep_delay" and (small_hours.arr_delay > 60).mean() > 0.9
assert (flights.hour == flights.dep_time // 100).all()
assert with_delay > 0.95 and np.diff(list(mending.values())).max() < -0.04

dated, undated = with_date.mean(), without_date.mean()
assert dated["shuffled folds"] > undated["shuffled folds"] + 0.03
assert dated["backtest"] < undated["backtest"] - 0.03
assert abs(undated["backtest"] - undated["shuffled folds"]) < 0.01

average, winner = winners.loc["the average tree"], winners.loc["the winner"]
assert len(settings) == 24 and abs(average.validation - average.test) < 0.005
assert 0.4 < (winner.test - average.test) / (winner.validation - average.validation) < 0.6

assert paired.low > 0 and one.low < np.quantile(draws[:, 1], 0.975)

assert leaks["large trees"]["split by row"] > leaks.stumps["split by row"] + 0.2
assert leaks["large trees"]["split by linked group"] < leaks.stumps["split by linked group"]

assert before > 0.85 and inside < 0.55
widths = {unit: interval.high - interval.low for unit, interval in drawn.items()}
assert 2.5 < widths["patients"] / widths["rows"] < 3
