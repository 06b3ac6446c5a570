"""`kddnb score`: a row scores the same alone, in any batch and from any format."""

import errno
import os
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from commands import OLD_SCORES, customers, read_scores, refusal, run

from kddnb import Ranker, load, make_customers, save
from kddnb.deploy import ranking
from kddnb.io import delimited

JUNE = customers(200, seed=1).drop(columns="churn")
SCORE = "score m.json june.csv --out scores.csv"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("model")):
        customers().to_csv("may.csv", index=False, date_format="%d/%m/%Y")
        run("fit may.csv --target churn --id id --model m.json")
        return Path("m.json").read_bytes()


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, model):
    with chdir(tmp_path):
        Path("m.json").write_bytes(model)
        JUNE.to_csv("june.csv", index=False)
        yield


@pytest.fixture
def expected():
    return JUNE[["id"]].join(load("m.json").rank(JUNE))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1_500)
    monkeypatch.setattr(ranking, "_BUCKET", 16)


def assert_same(result, expected):
    assert result.to_dict("list") == expected.to_dict("list") and list(result) == list(expected)


def test_it_writes_pythons_ranks_in_input_order(expected):
    run(SCORE)
    assert_same(read_scores(), expected)


@pytest.mark.parametrize("target, pos_label", [("target", 0), ("outcome", "churn")])
def test_any_positive_class_scores_as_in_python(target, pos_label):
    made_up = make_customers(1_500)
    X = made_up.data[["tenure", "bill", "contract"]]
    save(ranker := Ranker(pos_label=pos_label).fit(X, made_up[target]), "m.json")
    Path("parts").mkdir()
    X[:0].to_parquet("parts/0.parquet")
    X.to_parquet("parts/1.parquet")
    run("score m.json parts --reasons 2 --out scores.parquet")
    expected = ranker.rank(X).join(ranker.reasons(X, 2))
    assert (
        pd.read_parquet("scores.parquet")[list(expected)].values.tolist()
        == expected.values.tolist()
    )


def test_blocks_change_nothing_even_among_ties(small_blocks):
    (twice := pd.concat([JUNE, JUNE], ignore_index=True)).to_csv("june.csv", index=False)
    expected = twice[["id"]].join(load("m.json").rank(twice))
    run(SCORE)
    assert_same(read_scores(), expected)
    for top, n_rows in {"45": 45, "7%": 28, "9999": 400}.items():
        run(f"{SCORE} --top {top}")
        assert_same(read_scores(), expected.nsmallest(n_rows, "rank"))


@pytest.mark.parametrize("name", ["june.xlsx", "june.parquet", "june.csv.gz"])
def test_any_format_and_column_order_gives_the_same_scores(name, expected):
    table = JUNE.assign(extra=1).iloc[:, ::-1]
    save = {".xlsx": table.to_excel, ".parquet": table.to_parquet, ".gz": table.to_csv}
    save[Path(name).suffix](name, index=False)
    run(f"score m.json {name} --out scores.parquet")
    assert_same(pd.read_parquet("scores.parquet"), expected)


def test_a_row_alone_is_read_with_the_models_types_and_habits():
    Path("june.csv").write_text("id,joined,bill,country\n007,01/09/2009,,NA\n")
    run(SCORE)
    row = pd.DataFrame({"joined": [pd.Timestamp("2009-09-01")], "bill": None, "country": "NA"})
    assert read_scores().loc[0].tolist() == ["007", load("m.json").rank(row).score[0], 1, 1]


def test_without_an_id_rows_are_numbered(small_blocks, expected):
    JUNE.drop(columns="id").to_csv("june.csv", index=False)
    assert "no id column 'id'" in run(f"{SCORE} --no-rank").stderr
    assert_same(read_scores(), pd.DataFrame({"row": range(1, 201), "score": expected.score}))


def test_kept_columns_are_never_overwritten_or_respelt(expected):
    JUNE.assign(score="gold", zip="01234", price="1.50").to_csv("june.csv", index=False)
    run(f"{SCORE} --keep score,zip --keep price")
    header, first, *_ = Path("scores.csv").read_text().splitlines()
    assert header == "id,input_score,zip,price,score,rank,decile"
    assert first.startswith(f"000000,gold,01234,1.50,{expected.score[0]},")


@pytest.mark.parametrize("source", ["june.csv", "june.parquet"])
def test_users_text_is_no_formula_in_a_spreadsheet(source):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", "-30", 'a,"b"\nc']
    table = JUNE[:6].assign(**{"=name": pd.Categorical(names)})
    table.to_csv("june.csv", index=False)
    table.to_parquet("june.parquet")
    run(f"score m.json {source} --out scores.csv --keep =name")
    assert read_scores()["'=name"].tolist() == [f"'{name}" for name in names[:4]] + names[4:]


REFUSALS = {
    "absent.json june.csv": "absent.json does not exist",
    "june.csv m.json": "june.csv is not a kddnb model file",
    "m.json no_bill.csv": "no_bill.csv has no column 'bill'",
    "m.json header.csv": "header.csv has no rows",
    "m.json ragged.csv": "ragged.csv, line 202: 2 cells",
    "m.json typo.csv": "typo.csv, line 202: Column 'bill' holds numbers, but has '12x5'",
    "m.json june.csv --keep name": "has no column 'name'",
    "m.json june.csv --top 0.2": "neither a number of rows",
    "m.json june.csv --top 5 --no-rank": "cannot go with --no-rank",
    "m.json june.csv --out june.csv": "it is one of the inputs",
    "m.json june.csv --out scores.xlsx": "written as .csv, .csv.gz or .parquet",
    "m.json ragged.csv --no-rank": "ragged.csv, line 202",
}


@pytest.mark.parametrize("arguments", REFUSALS)
def test_bad_input_is_named_and_changes_no_file(arguments, small_blocks):
    Path("scores.csv").write_text(OLD_SCORES)
    JUNE.drop(columns="bill").to_csv("no_bill.csv", index=False)
    JUNE[:0].to_csv("header.csv", index=False)
    Path("ragged.csv").write_text(Path("june.csv").read_text() + "1,2\n")
    Path("typo.csv").write_text(Path("june.csv").read_text() + "1,2009-01-01,12x5,US\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out = "" if "--out" in arguments else "--out scores.csv"
    assert REFUSALS[arguments] in refusal(f"score {out} {arguments}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("out", ["scores.csv", "scores.parquet"])
def test_a_full_disk_leaves_the_old_file_whole(out, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run(f"score m.json june.csv --top 5 --out {out}")
    before = Path(out).read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    assert f"Cannot write {out}: No space left" in refusal(f"score m.json june.csv --out {out}")
    assert Path(out).read_bytes() == before and len(os.listdir()) == 3


def test_a_dash_writes_to_standard_output():
    run(SCORE)
    assert run("score m.json june.csv --out -").stdout == Path("scores.csv").read_text()


def test_a_note_is_given_once_however_many_blocks_earn_it(small_blocks):
    bill, country = JUNE.bill.astype(object), JUNE.country.copy()
    bill[[5, 100, 190]] = ["refused", "tbc", "later"]
    country[[5, 100, 190]] = ["us.", "Us.", "NONE."]
    JUNE.assign(bill=bill, country=country).to_csv("june.csv", index=False)
    notes = run(SCORE).stderr
    assert notes.count("'bill' holds numbers, but has text") == 1
    assert notes.count("'country' has a level that is spelt differently") == 1


def test_the_id_of_a_fit_in_python_names_the_rows():
    may = customers(300)
    save(Ranker("card", id="id", cv=2).fit(may.drop(columns="churn"), may.churn), "m.json")
    run(SCORE)
    assert read_scores().columns[0] == "id" and 'AS "id"' in run("export m.json --sql").stdout
