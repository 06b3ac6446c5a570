"""The command line's aids to a decision: reasons, warnings, the report and SQL."""

import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import pandas as pd
import pytest
from commands import customers, figure, read_scores, refusal, run

from kddnb import load
from kddnb.io import delimited

MAY, JUNE = customers(), customers(600, seed=1)
FIT = "fit may.csv --target churn --id id"


@pytest.fixture(scope="module", autouse=True)
def fitted(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("decisions")):
        Path("may.csv").write_text("Customers in May\n" + MAY.to_csv(index=False), "utf-8")
        yield run(f"{FIT} --model m.json --report may.html --value 60 --cost 10 --breakdown id")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    JUNE.to_csv("june.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 8_000)


def test_reasons_are_pythons_and_follow_their_rows():
    JUNE.assign(reason_1="ours").to_csv("june.csv", index=False)
    run("score m.json june.csv --out scores.csv --reasons 2 --top 50 --keep reason_1")
    result, reasons = read_scores(), load("m.json").reasons(JUNE, 2).set_axis(JUNE.id)
    assert list(result) == ["id", "input_reason_1", "score", "rank", "decile", *reasons]
    assert result[list(reasons)].values.tolist() == reasons.loc[result.id].values.tolist()


def test_drift_is_judged_on_the_whole_file_and_told_once():
    JUNE.sort_values("bill").to_csv("june.csv", index=False)
    assert "Note" not in run("score m.json june.csv --out scores.csv").stderr
    JUNE.assign(bill=JUNE.bill / 10).to_csv("june.csv", index=False)
    assert run("score m.json june.csv --out scores.csv").stderr.count("'bill' differs") == 1


@pytest.mark.parametrize("command", ["fit --model leaky.json", "evaluate --models readable --cv 2"])
def test_a_warning_is_told_once_however_many_copies_are_fitted(command):
    JUNE.assign(id="c" + JUNE.id, refund=JUNE.churn == "Yes").to_csv("june.csv", index=False)
    notes = run(f"{command} june.csv --target churn").stderr
    assert notes.count("like an id: 'id'") == notes.count("target again: 'refund'") == 1


def test_the_report_has_the_printed_figure_the_notes_and_the_profit(fitted):
    page = Path("may.html").read_text("utf-8")
    assert f"{figure(fitted, 'Held-out AUC:'):.3f}" in page
    assert "neither header nor data" in page and "profit" in page.lower()
    assert "kddnb score m.json TABLE --top" in page and "rows with churn = Yes" in page
    assert "Counts are of the 300 training rows" in page and "(all others)" in page
    assert "PSI" in page and "the earlier training rows and the latest" in page


def test_with_a_time_the_psi_is_of_the_latest_rows():
    JUNE.assign(bill=JUNE.bill.mask(JUNE.joined > "2009-07-15", 2_900)).to_csv(
        "june.csv", index=False
    )
    run("fit june.csv --target churn --id id --time joined --model t.json --report t.html")
    page = Path("t.html").read_text("utf-8")
    assert float(page.split("of the score is ")[1][:5]) > 0.25 and "last in the table" not in page


def test_a_saved_model_gets_a_report_on_new_outcomes():
    JUNE.assign(branch=["east", "west"] * 300).to_csv("june.csv", index=False)
    options = "--breakdown branch,bill --wording 'clients who quit'"
    result = run(f"evaluate june.csv --model m.json --report june.html {options}")
    page = Path("june.html").read_text("utf-8")
    assert f"{figure(result, 'AUC:'):.3f}" in page and "of the clients who quit" in page
    assert "Results by branch" in page and "Results by bill" in page and "PSI" in page
    assert load("m.json").model_.origin["fingerprint"] in page


def test_exported_sql_gives_the_scores():
    printed = run("export m.json --sql --table june").stdout_bytes
    run("export m.json --sql --table june --out m.sql")
    assert Path("m.sql").read_bytes() == printed
    with closing(sqlite3.connect(":memory:")) as database:
        JUNE.to_sql("june", database)
        result = pd.read_sql(printed.decode(), database)
    assert result.id.tolist() == JUNE.id.tolist()
    assert result.score.tolist() == pytest.approx(load("m.json").rank(JUNE).score, abs=1e-6)


def test_export_takes_a_dialect_and_gives_reasons():
    printed = run("export m.json --dialect postgres --reasons 2 --direction up").stdout
    assert (
        printed == load("m.json").to_sql("data", "id", "postgres", reasons=2, direction="up") + "\n"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{FIT} --model new.json --value 60 --cost 10", "needs all of"),
        (f"{FIT} --model new.json --report r.html --value -1 --cost 1", "above 0"),
        (f"{FIT} --model new.json --breakdown country", "add --report"),
        (f"{FIT} --model new.json --report r.html --breakdown contry", "no column 'contry'"),
        (f"{FIT} --model new.json --report new.json", "two different files"),
        (f"{FIT} --model new.json --report may.csv", "one of the inputs"),
        ("evaluate may.csv --target churn --report r.html", "pass --model"),
        ("export m.json", "--sql"),
        ("export m.json --sql --dialect oracle", "--dialect must be one of sqlite"),
        ("export m.json --sql --direction up", "needs --reasons"),
        ("export m.json --sql --out m.json", "one of the inputs"),
        ("demo --report absent/r.html", "its folder does not exist"),
    ],
)
def test_bad_options_are_refused_before_any_work(line, cause):
    assert cause in refusal(line)
    assert not Path("new.json").exists() and not Path("r.html").exists()
