"""What chapter 24 says of its figures."""

assert on_loans.AUC[MEMBERS].idxmax() == "LR"
assert 0 < on_loans.AUC["Ensemble"] - on_loans.AUC["LR"] < 0.02

ahead = table.ahead
assert (ahead["Easy lift"] > 0).all() and (ahead["Hard AUC"] < 0).all()
assert (ahead["Hard lift"][["AdaBoost", "Ensemble"]] > 0).all()
assert ahead["Hard lift"][["SVM", "LR", "RBF"]].round(2).tolist() == [-0.08, -0.08, -0.15]
assert table.ours["Hard lift", "Ensemble"] == models.estimate["lift", "hard, linked", "Ensemble"]

assert by_kind.SVM["linked"] > printed["SVM"] and by_kind.RBF["linked"] > by_kind.RBF.iloc[0]
choices = found["choices"].query("study == 'hard, linked'")
assert sorted(choices.query("model == 'SVM'")["size"]) == [1, 100, 100, 1000]
seeds = found["seeds"].query("study == 'hard, linked' and variant == 'by_class'")
assert seeds.seed[seeds.lift.idxmax()] == 0
by_number = by_kind.loc["by customer number"] / printed - 1
assert by_number.round(2).tolist() == [0.07, -0.02, -0.06, -0.06]

assert ((leak["AUC", "shuffled"] - leak["AUC", "paper"]).abs() < 2).all()
lift = leak["lift"]
assert round(lift.shuffled["Ensemble"], 2) == 3.41 and round(lift.linked["Ensemble"], 3) == 3.133
assert (lift.shuffled - lift.linked).idxmax() == "SVM"

assert 0.24 < splits.ring_share.max() < 0.27
assert splits.caught_in_rings.unstack()[["SVM", "LR", "AdaBoost"]].min(axis=None) > 0.99
hard = models.loc["lift", "hard, linked"].loc[MEMBERS]
assert ((hard.high - hard.low) / 2).between(0.4, 0.7).all()
assert table.paper["Hard lift"][MEMBERS].between(hard.low, hard.high).all()
assert splits.lift.unstack()["RBF, blind"].max() < 0.85 * printed["RBF"]

assert verdicts["The ensemble beats AdaBoost"] == "inconclusive"
assert gains.high["Ensemble"][list(TASKS)].max() < 0.0015
assert set(models.against.loc[:, :, names]) == {"AdaBoost"}
assert found["choices"].pivot_table("weight", "study", "model").AdaBoost.min() > 0.5
tenth = found["tenths"].query("tenth == 0").set_index("model")
assert set(tenth.groupby("study").auc.idxmax()) == {"Ensemble"}
for _, curve in found["curves"].query("study in @TASKS").groupby("study"):
    assert curve.auc.corr(curve.lift, "spearman") > 0.9

rebalanced = gains.estimate.unstack().filter(regex=r"LR \+ (down|up|weighted)", axis=0)
assert (rebalanced["hard, linked"].round(2) == 0.02).all() and (rebalanced.easy < 0.01).all()

assert changed[0] == 0 and changed[1:].min() > 0
assert lift_at(y, linked.Ensemble) < lift_at(y, positions.Ensemble) - 0.3
assert luck["chose it"].mean() > 0.55 and abs(luck["untouched"].mean() - 0.5) < 0.04
