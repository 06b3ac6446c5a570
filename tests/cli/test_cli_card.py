"""`fit --preset card` and `export --card`, and the page that they make."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from commands import customers, figure, refusal, run
from made_up_tables import every_feature

from kddnb import Ranker, load, save


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers().to_csv("t.csv", index=False)
    table = customers()
    save(Ranker("card", drop="id", cv=2).fit(table.drop(columns="churn"), table.churn), "m.json")


def test_a_file_becomes_a_card_within_its_limits():
    line = "fit t.csv --target churn --id id --model m.json --preset card"
    assert figure(run(f"{line} --max-lines 5 --max-columns 2"), "Held-out AUC:") > 0.7
    ranker = load("m.json")
    card = pd.read_csv(io.StringIO(run("export m.json --card").stdout), na_filter=False)
    assert card.equals(ranker.points()) and len(card) <= 6 and card.column.nunique() == 3
    run("export m.json --card --out card.html")
    assert "a lower chance that churn is Yes" in Path("card.html").read_text(encoding="utf-8")


def test_a_card_replaces_a_card_and_no_other_table():
    run("export m.json --card --out card.csv")
    run("export m.json --card --out card.csv --base 500 --odds 20 --double 40")
    card = pd.read_csv("card.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(card, load("m.json").points(500, 20, 40))
    assert "other than a kddnb card" in refusal("export m.json --card --out t.csv")


def test_evaluate_knows_the_card():
    assert figure(run("evaluate t.csv --target churn --id id --preset card --cv 2"), "\ncard") > 0.7


@pytest.mark.parametrize(
    "line, message",
    [
        ("export m.json --card --sql", "--sql or --card"),
        ("export m.json --card --table t", "--table is for --sql"),
        ("export m.json --sql --odds 20", "--odds is for --card"),
        ("export m.json --card --double 0", "--double must be above 0"),
        ("export m.json --card --base nan", "--base must be a finite number"),
        ("export m.json --card --out card.pdf", ".csv, .parquet or .html"),
        ("fit t.csv --target churn --model m.json --max-lines 9", "need --preset card"),
    ],
)
def test_mistakes_are_named(line, message):
    assert message in refusal(line)


def test_another_preset_has_no_card():
    save(Ranker().fit(np.arange(40.0)[:, None], np.arange(40) > 25), "m.json")
    assert "readable preset has no points card" in refusal("export m.json --card --out card.html")
    assert not Path("card.html").exists()


def test_a_card_with_no_lines_is_its_base():
    save(Ranker("card").fit(np.ones((51, 1)), np.arange(51) == 0), "m.json")
    assert run("export m.json --card").stdout == "column,when,points\n(base),always,600\n"
    run("export m.json --card --out card.html")
    assert "<b>600</b>2%" in Path("card.html").read_text(encoding="utf-8")


def test_names_stay_text_on_the_page_and_in_a_spreadsheet():
    ranker = Ranker("card", cv=2).fit(*every_feature(2_000))
    save(ranker, "m.json")
    run("export m.json --card --out card.html")
    page = BeautifulSoup(Path("card.html").read_text(encoding="utf-8"), "html.parser")
    assert not page.select("script, img")
    assert [cell.text for cell in page.select("td:first-child")] == list(ranker.points().when[1:])
    card = pd.read_csv(io.StringIO(run("export m.json --card").stdout))
    assert card.column.str.startswith("'=").any() and not card.column.str.startswith("=").any()


def test_a_full_card_prints_on_one_sheet_and_fits_a_phone():
    api, program = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3_000, 12))).add_prefix("months since the last payment ")
    ranker = Ranker("card", cv=2).fit(X, X.sum(axis=1) > rng.logistic(size=3_000))
    assert len(ranker.points()) == 41 and ranker.points().column.nunique() == 13
    save(ranker, "m.json")
    run("export m.json --card --out card.html")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
        page.goto(Path("card.html").resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
