"""`revise`, `recalibrate` and `monitor` do what Python does, and a card gives its points."""

from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner
from commands import customers, figure, read_scores, refusal, run

from kddnb import load
from kddnb.cli.main import main

MAY, JUNE = customers(600), customers(600, seed=1)


@pytest.fixture(scope="module", autouse=True)
def fitted(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("review")):
        MAY.to_csv("may.csv", index=False)
        yield run("fit may.csv --target churn --id id --preset card --model m.json")


def test_a_revision_is_pythons_and_starts_from_the_figure_of_the_fit(fitted):
    Path("c.toml").write_text('merge.country = [["US", "None"]]', "utf-8")
    line = "revise m.json may.csv --out r.json --changes c.toml --edges bill=1000,2000 --note why"
    printed = run(line)
    assert figure(printed, "AUC:") == pytest.approx(figure(fitted, "Held-out AUC:"), abs=0.0006)
    changes = [{"merge": {"country": [["US", "None"]]}}, {"edges": {"bill": [1_000, 2_000]}}]
    same = load("m.json").revise(MAY, MAY.churn, changes=changes, measure=False)
    assert load("r.json").points().equals(same.points())
    assert list(load("r.json").revisions_.note) == ["", "why"]
    run("revise r.json may.csv --out r.json --drop joined --monotone bill=up --no-measure")
    assert load("r.json").monotone_ == {"bill": 1} and load("r.json").importances_["joined"] == 0


def test_a_recalibration_takes_a_rate_or_the_rows_that_have_a_label():
    run("recalibrate m.json --base-rate 0.02 --out r.json")
    assert load("r.json").points().equals(load("m.json").recalibrate(base_rate=0.02).points())
    JUNE.assign(churn=JUNE.churn.where(JUNE.index < 400)).to_csv("june.csv", index=False)
    assert "in 400 rows" in run("recalibrate m.json june.csv --out r.json").stdout


def test_scores_and_sql_give_the_points():
    JUNE.assign(points=1).to_csv("june.csv", index=False)
    for _ in range(2):  # the second replaces the first
        run("score m.json june.csv --out scores.csv --keep points")
        run("export m.json --sql --typed --out m.sql")
    found, card = read_scores(), load("m.json")
    assert found.points.equals(card.rank(JUNE).points) and set(found.input_points) == {1}
    assert Path("m.sql").read_text("utf-8") == card.to_sql("data", "id", typed=True) + "\n"


def test_the_monitor_needs_no_labels_and_sets_the_exit_status():
    calm = JUNE.assign(batch=JUNE.index // 300)
    calm.to_csv("june.csv", index=False)
    printed = run("monitor m.json june.csv --by batch --check --report m.html").stdout
    assert str(load("m.json").monitor(calm, calm.churn, "batch")) in printed
    calm.assign(bill=calm.bill / 10).drop(columns="churn").to_csv("june.csv", index=False)
    assert "auc" not in run("monitor m.json june.csv --report m.html").stdout
    assert "bill: its values have shifted" in Path("m.html").read_text("utf-8")
    assert CliRunner().invoke(main, "monitor m.json june.csv --check").exit_code == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("revise m.json may.csv --out new.json --edges bill", "takes COLUMN=A,B"),
        ("revise m.json may.csv --out new.json --edges country=1", "Use --merge"),
        ("revise m.json may.csv --out new.json --target left", "no column 'left'"),
        ("revise m.json may.csv --out may.csv", "one of the inputs"),
        ("recalibrate m.json --out new.json", "either --base-rate or labelled rows"),
        ("monitor m.json may.csv --by branch", "--by names the column 'branch'"),
        ("monitor m.json may.csv --by joined --check", "No period has the 200 rows"),
        ("export m.json --sql --typed --reasons 1", "--typed is for a card"),
    ],
)
def test_a_slip_is_named(line, cause):
    assert cause in refusal(line) and not Path("new.json").exists()
