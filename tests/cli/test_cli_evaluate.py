"""`kddnb evaluate` prints the figures that the Python functions give."""

import re
from contextlib import chdir

import pytest
from commands import customers, figure, refusal, run

from kddnb import BoostedStumpsClassifier, auc, evaluate, lift_at, load

MAY, JUNE = customers(), customers(seed=1)


@pytest.fixture(scope="module", autouse=True)
def in_scratch(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("evaluate")):
        MAY.to_csv("may.csv", index=False)
        run("fit may.csv --target churn --id id --model m.json")
        yield


def test_models_are_compared_on_the_same_folds():
    result = run("evaluate may.csv --target churn --id id --drop joined --cv 2")
    folds = evaluate(BoostedStumpsClassifier(), MAY[["bill", "country"]], MAY.churn, cv=2)
    assert figure(result, "stumps") == round(folds.auc.mean(), 3)
    assert all(figure(result, name) > 0.7 for name in ["readable", "accurate", "stack"])


def test_it_takes_the_model_options_of_fit():
    line = "evaluate may.csv --target churn --drop id,joined,country --models readable --cv 2"
    up, down = (figure(run(f"{line} --monotone bill={way}"), "readable") for way in ("up", "down"))
    assert up > 0.7 > 0.55 > down


@pytest.mark.parametrize("command", ["fit", "evaluate"])
def test_help_puts_each_option_under_a_heading(command):
    general = run(f"{command} --help").stdout.split("Options:")[1].split("What to predict:")[0]
    assert re.findall(r"--[a-z]+", general) == ["--model", "--help"]


def test_later_rows_reveal_a_rule_that_has_turned_round():
    turned = MAY.churn.where(MAY.index < 220, MAY.churn.map({"Yes": "No", "No": "Yes"}))
    MAY.assign(churn=turned).to_csv("turned.csv", index=False)
    line = "evaluate turned.csv --target churn --models stumps --cv 2"
    assert (
        figure(run(f"{line} --time id"), "stumps") < 0.55 < figure(run(f"{line} --id id"), "stumps")
    )


def test_a_saved_model_is_judged_on_new_outcomes():
    JUNE.assign(churn=JUNE.churn.str.upper()).to_csv("june.csv", index=False)
    result, scores = (
        run("evaluate june.csv --model m.json --top 10%"),
        load("m.json").rank(JUNE).score,
    )
    assert figure(result, "AUC:") == round(auc(JUNE.churn, scores), 3)
    assert figure(result, "Lift at 10%:") == round(lift_at(JUNE.churn, scores, 0.1), 2)


@pytest.mark.parametrize(
    ("churn", "arguments", "cause"),
    [
        (JUNE.churn + ".", "--model m.json", "does not know the label 'No.', 'Yes.'"),
        ("No", "--model m.json", "one class only"),
        (JUNE.churn, "--model m.json --cv 3", "--cv is for fitting"),
        (JUNE.churn, "--target churn --models forest", "no model 'forest'"),
        (JUNE.churn, "--target churn --cv 200", "Too few rows"),
    ],
)
def test_bad_input_is_named(churn, arguments, cause):
    JUNE.assign(churn=churn).to_csv("june.csv", index=False)
    assert cause in refusal(f"evaluate june.csv {arguments}")


def test_judging_a_model_on_its_own_training_table_is_noted():
    assert "About 100% of the 300 training rows" in run("evaluate may.csv --model m.json").stderr
