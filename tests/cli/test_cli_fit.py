"""`kddnb fit`: what it prints, what each flag does to the model, and what it refuses."""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import customers, figure, refusal, run

from kddnb import Ranker, load
from kddnb.model_selection import holdout

MAY = customers()
FEATURES = ["joined", "bill", "country"]
FIT = "fit may.csv --model m.json --id id"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path):
    with chdir(tmp_path):
        MAY.to_csv("may.csv", index=False)
        yield


@pytest.fixture
def unjudged(monkeypatch):
    """Skips the held-out copies, for tests of the saved model alone."""
    monkeypatch.setattr(holdout, "hold_out", lambda *_, **__: None)


@pytest.fixture(scope="module")
def clean_scores():
    return Ranker().fit(MAY[FEATURES], MAY.churn).rank(MAY).score


def saved_scores():
    return load("m.json").rank(MAY).score


def test_it_prints_types_class_and_figures_and_saves_pythons_model(clean_scores):
    result = run(f"{FIT} --target churn")
    for line in ["number (1): bill", "date (1): joined", "category (1): country", "class: Yes"]:
        assert line in result.stdout
    assert 0.8 < figure(result, "Held-out AUC:") < 0.95 and "later rows, by joined" in result.stdout
    assert 0.8 < figure(result, "shuffled rows in 5 folds: AUC") < 0.95
    assert saved_scores().equals(clean_scores)


def test_the_figures_are_from_held_out_rows():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 12))).add_prefix("v")
    noise.assign(id=MAY.id, churn=MAY.churn).to_csv("may.csv", index=False)
    assert figure(run(f"{FIT} --target churn"), "Held-out AUC:") == pytest.approx(0.5, abs=0.08)


def german(path):
    text = MAY.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", index=False, na_rep="?")
    Path(path).write_bytes(("Kunden im Mai\n\n" + text).replace("\n", "\r\n").encode("cp1252"))


def by_hand(path):
    churn = [
        [str, str, str.upper, " {} ".format][i % 4](label) for i, label in enumerate(MAY.churn)
    ]
    MAY.assign(churn=churn).to_csv(path, index=False, encoding="utf-16", sep="\t", na_rep="NULL")


SAVERS = {
    "german.csv": german,
    "by_hand.txt": by_hand,
    "may.xlsx": lambda path: MAY.to_excel(path, index=False),
    "may.parquet": MAY.to_parquet,
    "may.zip": lambda path: MAY.to_csv(path, index=False, date_format="%m/%d/%Y"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_any_way_of_saving_gives_the_same_model(name, clean_scores, unjudged):
    SAVERS[name](name)
    run(f"fit {name} --model m.json --id id --target churn")
    assert saved_scores().equals(clean_scores)


def test_labels_may_come_from_a_file(clean_scores, unjudged):
    MAY.drop(columns="churn").to_csv("may.csv", index=False)
    np.savetxt("churn.labels", np.where(MAY.churn == "Yes", 1, -1), fmt="%d")
    assert "Positive class: 1 " in run(f"{FIT} --labels churn.labels").stdout
    assert saved_scores().equals(clean_scores)


def test_rows_without_a_label_are_counted_and_left_out(clean_scores, unjudged):
    unknown = customers(4, seed=1).assign(churn=["", "?", "NULL", " "])
    pd.concat([unknown, MAY]).to_csv("may.csv", index=False)
    assert "without a label, left out: 4" in run(f"{FIT} --target churn").stdout
    assert saved_scores().equals(clean_scores)


def test_the_positive_class_can_be_named(clean_scores, unjudged):
    assert "Positive class: No" in run(f"{FIT} --target churn --positive no").stdout
    assert np.corrcoef(saved_scores(), clean_scores)[0, 1] < -0.99


def test_columns_with_a_role_are_never_features():
    table = MAY.assign(
        home=MAY.index // 3, email=MAY.index // 2, w=MAY.index % 3, zip=MAY.index % 4
    )
    table.to_csv("may.csv", index=False)
    roles = "--group home,email --time joined --weight w --drop country --categorical zip"
    assert "later rows of unseen groups" in run(f"{FIT} --target churn {roles}").stdout
    kinds = {column.name: column.kind for column in load("m.json").columns_}
    assert kinds == {"bill": "number", "zip": "category"}


def test_weights_reach_the_model(unjudged):
    weights = 1 + 4 * (MAY.churn == "Yes")
    MAY.assign(w=weights).to_csv("may.csv", index=False)
    run(f"{FIT} --target churn --weight w")
    assert saved_scores().equals(Ranker().fit(MAY[FEATURES], MAY.churn, weights).rank(MAY).score)


def test_a_few_words_do_not_turn_numbers_into_levels(unjudged):
    MAY.assign(bill=["refused", "tbc", *MAY.bill[2:]]).to_csv("may.csv", index=False)
    result = run(f"{FIT} --target churn")
    assert "number (1): bill" in result.stdout and result.stderr.count("'refused'") == 1


def test_a_single_positive_gives_a_model_that_is_called_untested():
    MAY[:40].assign(churn=["Yes"] + ["No"] * 39).to_csv("may.csv", index=False)
    assert "the model is untested" in run(f"{FIT} --target churn").stdout


REFUSALS = {
    "absent.csv --target churn": "absent.csv does not exist",
    "empty.csv --target churn": "empty.csv is empty",
    "header.csv --target churn": "header.csv has no rows",
    "stayers.csv --target churn": "'churn' has one class only (No)",
    "ticks.csv --target churn": "If those are the other class, fill them in",
    "may.csv --target chrun": "has no column 'chrun'",
    "may.csv --target bill": "'bill' is continuous",
    "may.csv --target id": "'id' has 300 values in 300 rows, like an id",
    "may.csv": "either --target or --labels",
    "may.csv --labels short.labels": "short.labels has 2 labels, but the table has 300 rows",
    "may.csv --target churn --positive maybe": "'maybe' is not among the labels",
    "may.csv --target churn --drop bil": "no column 'bil'. The nearest is 'bill'",
    "may.csv --target churn --drop id,joined,bill,country": "no columns left",
    "may.csv --target churn --id churn": "cannot have a second role",
    "may.csv --target churn --weight country": "line 2: 'country' has",
    "may.csv --target churn --time country": "not a date or a number",
    "may.csv --target churn --model may.csv": "it is one of the inputs",
    "may.csv --target churn --model absent/m.json": "its folder does not exist",
}


@pytest.mark.parametrize("arguments", REFUSALS)
def test_bad_input_is_named_and_changes_no_file(arguments):
    shutil.copy(Path(__file__).parents[1] / "released" / "format-1.json", "m.json")
    Path("empty.csv").touch()
    Path("short.labels").write_text("1\n0\n")
    MAY[:0].to_csv("header.csv", index=False)
    MAY[MAY.churn == "No"].to_csv("stayers.csv", index=False)
    MAY.replace("No", "").to_csv("ticks.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    model = "" if "--model" in arguments else "--model m.json"
    assert REFUSALS[arguments] in refusal(f"fit {model} {arguments}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_levels_that_were_probably_not_meant_are_named(unjudged):
    income = [f"refused {row}" if row % 5 == 0 else 1.5 * row for row in MAY.index]
    MAY.assign(country=["us", *MAY.country[1:]], income=income).to_csv("may.csv", index=False)
    result = run(f"{FIT} --target churn")
    assert "'country' has both 'US' and 'us'" in result.stderr
    assert "number (2): bill, income" in result.stdout and "'income' holds numbers" in result.stderr


def test_names_may_be_typed_in_any_case_and_the_model_keeps_the_files(clean_scores, unjudged):
    run("fit may.csv --model m.json --target CHURN --id Id --categorical Country")
    assert saved_scores().equals(clean_scores)
    scores = run("score m.json may.csv --out - --keep BILL").stdout
    assert scores.startswith("id,bill,score,")


def test_an_option_that_does_not_apply_and_a_stray_label_are_noted(unjudged):
    MAY.assign(churn=["Y", *MAY.churn[1:]]).to_csv("may.csv")
    notes = run(f"{FIT} --target churn --sheet 2").stderr
    assert "--sheet means nothing" in notes and "'Y' is in very few rows" in notes
    assert "no name is called by its place (such as 'c1')" in notes
