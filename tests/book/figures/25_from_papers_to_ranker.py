"""What the last chapter says of its figures."""

assert loans["addr_state"].nunique() == 50
leaky = plain_rates(pair, y - y.mean(), m=8)
assert auc(y, look_up(leaky, pair)) > 0.85 and auc(y_new, look_up(leaky, pair_new)) < 0.7
encoded, rates = plain_encode(pair, y)
assert auc(y, encoded) < auc(y_new, look_up(rates, pair_new))

on_new_rows, ranges = leak.to_numpy().T
assert on_new_rows[0] < on_new_rows[1] - 0.03 and ranges[0] > 3 and ranges[1] == 0

assert list(importance.index[:3]) == ["int_rate", "sub_grade", "open_il_12m"]
_, edges, values = model[1]["open_il_12m"]
assert np.sign(values[plain_bins(np.arange(4.0), edges)]).tolist() == [-1, -1, 1, 1]
assert all(np.isclose(curve.values[0], curve.values[1]) for curve in model[1].values())

assert beside.xs("Ranker", level=1)["lead"].between(-0.01, 0).all()
linear = beside.xs("logistic regression", level=1)
assert (linear["low"] < 0).all() and (linear["high"] > 0).all()
penalised = LogisticRegressionClassifier(C=0.01)
penalised = cross_val_predict(penalised, loans, bad, cv=folds, method="decision_function")
assert auc(bad, penalised) > beside["rival"]["loans", "Ranker"]

assert steps.drop("simplified").mean(axis=1).diff().min() > -0.001
gains = steps.diff()
assert gains.loc["+ rates of levels"].idxmax() == "amazon"
assert gains.loc["+ pairs"].mean() > gains.loc["+ segments"].mean()
assert (compared.loc["readable"] > compared.loc["papers' ensembles"]).all()

assert stopped["training rows"].is_monotonic_increasing and stopped["out of fold"].idxmax() == 2.4
assert moved == 0
assert tops["by share"]["loans"].median() < tops["by rate"]["loans"].median()
