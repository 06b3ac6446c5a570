"""Workbooks, ARFF and Parquet give the table that delimited text would."""

import sys
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest

from kddnb import read_table
from kddnb.data.columns import DataWarning

CLEAN = pd.DataFrame(
    {
        "id": ["007", "012", "030", "031"],
        "joined": pd.to_datetime(["2009-01-02", "2009-03-04", None, "2009-12-25"]),
        "bill": [29.85, None, 1234.5, 0.1],
        "country": ["NA", "US", "None", "NA"],
    }
)


def assert_clean(table):
    assert table.joined.dtype.kind == "M"
    table = table.astype({"joined": CLEAN.joined.dtype})  # the unit depends on pandas' version
    pd.testing.assert_frame_equal(table, CLEAN, check_dtype=False, check_exact=True)


@pytest.mark.filterwarnings("ignore::kddnb.data.columns.DataWarning")
def test_a_sheet_is_found_by_its_target_name_or_number(tmp_path):
    path = tmp_path / "may.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"plan": ["a", "b"], "price": [1, 2]}).to_excel(book, sheet_name="Prices")
        CLEAN.to_excel(book, sheet_name="May", index=False, startrow=3, startcol=1)
        book.sheets["May"]["A1"] = "Customers in May"
    for options in [{"sheet": "May"}, {"sheet": 2}, {"target": "country"}]:
        assert_clean(read_table(path, **options))
    with pytest.warns(DataWarning, match="read the sheet 'Prices'. Pass --sheet"):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'June'"):
        read_table(path, sheet="June")


def test_a_workbook_keeps_the_zeros_that_its_format_shows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["id", "bill"], [7, 1.5], [12, "2.5"], [30, "NULL"]]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = "000"
    book.save(tmp_path / "may.xlsx")
    table = read_table(tmp_path / "may.xlsx")
    assert table.id.tolist() == ["007", "012", "030"]
    assert table.bill.fillna(-1).tolist() == [1.5, 2.5, -1]


ARFF = """% made up
@RELATION customers
@attribute 'monthly bill' REAL
@attribute plan {1, 2, 'gold, old'}
@attribute joined date "yyyy-MM-dd"
@data
29.85, 'gold, old', 2009-01-02
% a remark
?, 2, ?
{0 3.5, 2 2009-03-04}
"""


def test_arff_keeps_its_declared_types(tmp_path):
    (path := tmp_path / "may.arff").write_text(ARFF)
    table = read_table(path)
    assert table["monthly bill"].fillna(-1).tolist() == [29.85, -1, 3.5]
    assert table.plan.dtype == "category" and table.plan.tolist() == ["gold, old", "2", "1"]
    assert table.joined[2] == pd.Timestamp("2009-03-04")
    path.write_text(ARFF + "1, 2\n")
    with pytest.raises(ValueError, match="may.arff, line 11"):
        read_table(path)


def test_parquet_is_known_by_its_contents(tmp_path):
    CLEAN.set_axis([5, 3, 8, 1]).to_parquet(tmp_path / "export")
    assert_clean(read_table(tmp_path / "export"))


def test_parquet_decimals_are_numbers(tmp_path):
    pd.DataFrame({"bill": [Decimal("1.234"), Decimal("5.678")]}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").bill.tolist() == [1.234, 5.678]


def test_a_partitioned_folder_gets_its_column_back(tmp_path):
    CLEAN.to_parquet(tmp_path, partition_cols=["country"])
    (tmp_path / "_SUCCESS").touch()
    assert_clean(read_table(tmp_path).sort_values("id", ignore_index=True))


@pytest.mark.parametrize("kind", ["excel", "parquet"])
def test_a_file_that_is_cut_short_is_named(tmp_path, kind):
    path = tmp_path / ("may.xlsx" if kind == "excel" else "may.parquet")
    getattr(CLEAN, f"to_{kind}")(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match=f"{path.name} is cut short or damaged"):
        read_table(path)


@pytest.mark.parametrize(
    ("extra", "module"), [("excel", "openpyxl"), ("parquet", "pyarrow.parquet")]
)
def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch, extra, module):
    getattr(CLEAN, f"to_{extra}")(path := tmp_path / "may.xlsx")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {module.removesuffix('.parquet')}$"):
        read_table(path)
