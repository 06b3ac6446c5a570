"""What the chapter on boosted stumps says of its figures."""

# By hand
assert [stump[:2] for stump in three] == [(0, 25), (0, 25), (1, "basic")]
assert Z.round(3).tolist() == [0.767, 0.607, 0.314, 0.536, 0.607, 0.629, 0.629]
assert votes.round(2).tolist() == [[-0.55, -0.55, 0.55], [0.8, -0.8, -0.8], [-0.97, 0.26, -0.26]]

# The applicants
assert questions.question[1] == "Seniority <= 2.5"
assert questions.no[1] < questions.yes[1] < questions.missing[1] <= 0
assert questions.question[3].startswith("Income") and questions.missing[3] > questions.yes[3] > 0
effect = pd.Series(slow.decision_function(rows), incomes)
assert effect[20] - effect[200] > 5 * abs(effect[200] - effect[400])
assert -0.015 < compared.at["25 rounds at 1.0", "difference"] < 0
assert compared.at["200 rounds at 1.0", "difference"] < -0.005
assert compared.at["200 rounds at 0.3", "low"] < 0 < compared.at["200 rounds at 0.3", "high"]

# Overfitting
assert all(curve[-1] < max(curve) < ceiling for curve in curves.values())
assert np.argmax(curves[1.0]) < np.argmax(curves[0.3]) and max(curves[1.0]) < max(curves[0.3])

# The contest
assert (raw.ours > raw.paper - 0.01).all()
of_tasks = by_round.mean(axis=1)
assert of_tasks[25] > of_tasks.max() - 0.005 and of_tasks[200] < of_tasks[25] - 0.005

# The answers
assert (j, cut) == (0, 25) and np.isclose(heavy[1, 0], np.log(41) / 2)
assert step["balance <= -29"] > 0.5 and step["balance <= -31"] < -0.5
assert stopped.n_estimators_ < 50 and stopped_auc > 0.745
