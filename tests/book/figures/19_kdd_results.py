"""What the chapter of KDD results says of its figures."""

from scipy.stats import ttest_1samp


def claim(start):
    return checks[checks.claim.str.startswith(start)]


def results_of(start):
    return claim(start).result.tolist()


# The experiment, and by hand
assert found["run"].rows.item() == 23_507 and len(by_fold) == 25
assert np.allclose(plain_interval(d), [5, 2.94], atol=0.005)
uncorrected = ttest_1samp(d, 0).confidence_interval().high - 5
assert round(uncorrected, 2) == 1.96 and np.isclose(1.5 * uncorrected, plain_interval(d)[1])
assert student.ppf(0.975, [4, 24]).round(3).tolist() == [2.776, 2.064]
assert said == "inconclusive"

# Sixteen trees
assert worth.gain.nlargest(2).index.tolist() == ["pruning", "the indicators"]
by_criterion, by_scores = pairs_of(0).mean(), pairs_of(3).mean()
is_pruned = by_criterion.index.str.contains("pruning")
assert by_criterion[~is_pruned].between(0.01, 0.02).all()
assert (by_criterion[is_pruned].abs() < 0.001).all() and (pairs_of(1).mean() > 0).all()
assert (by_scores.filter(like="pruning on imputed").round(2) == 0.02).all()
assert (by_scores.filter(like="pruning on X_S").abs() < 0.002).all()
assert by_fold.mean().idxmax().endswith("pruning on X_O")

# The central claim
assert results_of("Unpruned") == ["confirmed"] * 4 and results_of("Pruned") == ["inconclusive"] * 4
assert (claim("Pruned, the AUC split beats entropy with ").ties > 20).all()
given_more = repeats.experiment.str.contains(r"pruning on (?:X_|imputed \+)")
assert (repeats.leaves[given_more] == 1).mean() > 0.95
real_test = claim("Pruned").iloc[0]
assert real_test.low < 0 and 0.004 < real_test.high < 0.005
printed = cells.query("table == 3 and column == 'Average'").set_index("row").paper
assert round(printed["AUC + pruning"] - printed["entropy + pruning"], 3) == 0.007

central = found["central"].query("split == 'all folds'").set_index(["first", "second", "task"])
central = central.sort_index()
criteria = central.loc["AUC split", "entropy"]
assert criteria.low["churn"] > 0 > criteria.low["upselling"] and criteria.high["upselling"] > 0
assert 0.5 < -criteria.difference["appetency"] / criteria.difference["churn"] < 1
for criterion in ("AUC split", "entropy"):
    splitting = central.loc[criterion, "root alone"]
    assert splitting.low["upselling"] > 0.02 and splitting.high["appetency"] < 0
assert (
    repeats.root[repeats.experiment.str.endswith("pruning on imputed")] == "Var126"
).mean() > 0.9

assert results_of("The AUC split gives") == ["confirmed"] * 2
assert on_scores.root.tolist() == [0, 0, 1, 1]
assert results_of("The stack's trees") == ["inconclusive"] * 4

# The tables
assert (cells.groupby(["table", "row"])[["ours", "paper"]].mean().eval("ours > paper")).all()
assert cells.query("column == 'Score'").paper.max() == best.paper.item()
first_trees = found["trees"].query("split != 'holdout'")
assert (first_trees.leaves[first_trees.experiment.str.contains("pruning on X_")] == 1).all()
in_folds = found["scores"].query("split != 'holdout'").groupby("experiment")[TASKS].mean()
drop = in_folds.loc[list(names.values())].set_axis(list(names)) - holdout.loc[list(names), TASKS]
assert (drop.idxmax(axis=1) == "appetency").all() and drop.appetency.min() > 0.01
assert holdout["mean"].idxmax() == "the paper's entry"

# Every claim
assert results_of("Pruning helps") == ["confirmed"] * 2
assert (claim("Pruning by AUC").ties >= 3).all()
assert results_of("Large") == ["inconclusive", "contradicted"] and (claim("Large").low > 0).all()
assert first_trees.leaves[first_trees.experiment.str.contains("large leaves")].median() == 3
assert results_of("The stack beats") == ["confirmed"]
assert claim("The LMT gains").value.iloc[0] > 0.015 > 0.002 > abs(claim("The LMT").value.iloc[1])
assert results_of("No other") == ["confirmed", "confirmed", "inconclusive"]
assert claim("No other").value[1:].round(3).tolist() == [0.002, 0.003]
assert (claim("No other").low[1:] > 0).all() and claim("No other").high.max() < 0.006
assert results_of("Internal") == ["inconclusive"] * 2
assert results_of("Extracted") == ["confirmed"] * 2
assert (claim("Trees find").low > 0).all() and results_of("Trees find")[2] == "contradicted"
assert claim("Trees find").value[:2].max() < 0.01
assert results_of("Var126") == ["inconclusive", "confirmed"]
behind_copy, ahead_of_others = claim("Var126").value
assert 0 < -behind_copy < ahead_of_others / 20
assert claim("Four").value.between(0, 0.005).all() and results_of("Four")[0] == "contradicted"
assert (claim("Weighting").value.round(3) == 0.001).all()
assert results_of("Weighting") == ["inconclusive"] * 2
assert results_of("The stumps' AUC") == ["confirmed"] * 2

# The answers
assert alone.gain.abs().max() < 0.002 and 3.5 < alone["±"].max() / alone["±"].min() < 5
assert np.isclose(margins.corrected[1000], lead.std(), rtol=0.05) and margins["not"][1000] < 0.0002
assert np.allclose(moves.loc["std", ["stack", "stumps"]], moves.difference["mean"], rtol=0.2)
assert moves.difference["std"] < moves.at["std", "stack"] / 2
