"""Every role and setting is in the model, so a refit, a clone and a report all repeat the fit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import customers, figure, run
from sklearn.base import clone

from kddnb import Ranker, auc, hold_out, load, make_customers, read_table, save, write_report

FLAGS = "--target churn --id id --time joined --weight n --drop note --categorical code"


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = customers(900)
    rows = np.arange(900)
    code = rows % 9 + 9 * (table.churn == "Yes") * (rows % 3 == 0) * (rows % 2)
    table.assign(n=1 + rows % 2, note="x", code=code % 11).to_csv("t.csv", index=False)
    return read_table("t.csv", text=["id"])


def test_a_refit_and_a_clone_repeat_the_command_lines_fit(table):
    fitted = run(f"fit t.csv {FLAGS} --model m.json")
    ranker, X, y = load("m.json"), table.drop(columns="churn"), table.churn
    expected = {
        "id": "id",
        "time": "joined",
        "weight": "n",
        "drop": ["note"],
        "categorical": ["code"],
    }
    assert ranker.get_params().items() >= expected.items()
    assert round(hold_out(ranker, X, y).auc(), 3) == figure(fitted, "Held-out AUC:")
    scores, notes = ranker.rank(X), ranker.metadata_
    assert clone(ranker).fit(X, y).rank(X).equals(scores)
    assert clone(ranker).fit(X.drop(columns=["id", "note"]), y).rank(X).equals(scores)
    assert ranker.fit(X, y).rank(X).equals(scores) and ranker.metadata_ == notes != {}


def test_a_report_on_the_training_rows_has_the_figure_that_fit_printed(table):
    fitted = run(f"fit t.csv {FLAGS} --model m.json")
    write_report(load("m.json"), table.drop(columns="churn")[::-1], table.churn[::-1], "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert f"AUC<b>{figure(fitted, 'Held-out AUC:'):.3f}<" in page and "by a copy of it" in page


@pytest.mark.parametrize("change", ["more rows", "other labels"])
def test_a_report_on_any_other_rows_is_of_the_model_given(change, tmp_path):
    old, new = make_customers(3_000, 0), make_customers(1_000, 1)
    ranker = Ranker().fit(old.data, old.target)
    X, y = old.data, old.target.mask(old.target.index < 300, 1 - old.target)
    if change == "more rows":
        X = pd.concat([old.data, new.data], ignore_index=True)
        y = np.r_[old.target, new.outcome == "upselling"]
    write_report(ranker, X, y, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"AUC<b>{auc(y, ranker.rank(X).score):.3f}<" in page
    assert "this very model" in page and "exact copy" in page


def test_a_model_stores_pythons_wording(table):
    fitted = run("fit t.csv --target churn --drop joined --model m.json")
    assert "--keep" in fitted.stderr
    assert "`keep=`" in "".join(load("m.json").warnings_) and "--" not in "".join(
        load("m.json").warnings_
    )


def test_a_delay_is_saved_and_a_misspelt_role_is_named(table):
    ranker = Ranker(time="joined", delay=pd.Timedelta("7D"), id="id", drop="churn")
    save(ranker.fit(table, table.churn), "m.json")
    assert load("m.json").dataset(table, table.churn).gap == ranker.dataset(table, table.churn).gap
    with pytest.raises(ValueError, match="id names the column 'ID'"):
        Ranker(id="ID").fit(table, table.churn)
