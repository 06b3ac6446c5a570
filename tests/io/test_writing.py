"""A file of scores can be joined to the file that was scored."""

import gzip
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from commands import customers, read_scores, refusal, run

from kddnb import Ranker, save
from kddnb.io import delimited
from kddnb.io.writing import write_table

JUNE = customers(60)[["bill", "country"]].fillna(1)


@pytest.fixture(scope="module")
def ranker():
    table = customers()
    return Ranker().fit(table[list(JUNE)], table.churn)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, ranker, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 200)
    with chdir(tmp_path):
        save(ranker, "m.json")
        yield


@pytest.mark.parametrize("flags", ["", "--no-rank", "--top 100%"])
@pytest.mark.parametrize("name", ["june.csv", "june.xlsx"])
def test_empty_rows_keep_their_numbers(ranker, name, flags):
    table = JUNE.drop([0, 7, 8, 40])
    saved = table.reindex(JUNE.index).replace("None", "No\nne")
    getattr(saved, "to_csv" if name.endswith("csv") else "to_excel")(name, index=False)
    result = run(f"score m.json {name} --out scores.csv {flags}")
    assert "skipped rows that are all empty" in result.stderr
    scores = read_scores().sort_values("row")
    assert scores.row.tolist() == (table.index + 1).tolist()
    assert scores.score.tolist() == ranker.rank(saved.loc[table.index]).score.tolist()


def test_titles_and_blank_lines_are_not_rows():
    Path("june.csv").write_text("June,\n,\nbill,country\n1,US\n\n2,US\n,\n3,US\n")
    run("score m.json june.csv --out scores.csv")
    assert read_scores().row.tolist() == [1, 2, 4]


def test_an_id_that_gets_an_apostrophe_is_noted_once_and_is_exact_in_parquet():
    JUNE.assign(phone=(ids := [f"+44 {n}" for n in range(60)])).to_csv("june.csv", index=False)
    notes = run("score m.json june.csv --id phone --out scores.csv").stderr
    assert notes.count("In 'phone', an apostrophe") == 1 and "write a .parquet file" in notes
    assert "apostrophe" not in run("score m.json june.csv --id phone --out s.parquet").stderr
    assert pd.read_parquet("s.parquet").phone.tolist() == ids


def test_an_id_keeps_its_line_breaks():
    ids = ["a\r\nb", "a\rb", "a\nb"]
    JUNE[:3].assign(id=ids).to_csv("june.csv", index=False, lineterminator="\r\n")
    run("score m.json june.csv --id id --out scores.csv")
    assert read_scores().id.tolist() == ids


@pytest.mark.parametrize(
    ("row", "message"), [("1\x005,US\n", "a NUL byte"), ('1,"Big box\n2,TV 32"\n', "a quote")]
)
def test_a_fault_far_down_stops_the_scoring(row, message):
    Path("june.csv").write_text("bill,country\n" + "1,US\n" * 300 + row)
    assert f"line 302: {message}" in refusal("score m.json june.csv --out scores.csv --no-rank")
    assert not Path("scores.csv").exists()


def test_the_quote_flag_settles_stray_quotes():
    Path("june.csv").write_text('bill,country\n1,"Big box\n2,TV 32"\n')
    run("score m.json june.csv --out scores.csv --quote none")
    assert read_scores().row.tolist() == [1, 2]


def test_gzip_records_the_files_own_name():
    write_table([JUNE], "s.csv.gz")
    packed = Path("s.csv.gz").read_bytes()
    assert packed[10:16] == b"s.csv\0" and gzip.decompress(packed).startswith(b"bill,country\n")


@pytest.mark.parametrize("stem", ["s" * 244, "東" * 81])
@pytest.mark.parametrize("ending", [".csv", ".csv.gz", ".parquet"])
def test_the_longest_names_are_written(stem, ending):
    write_table([JUNE], name := stem + ending)
    assert (pd.read_parquet if ending == ".parquet" else pd.read_csv)(name).bill.equals(JUNE.bill)
