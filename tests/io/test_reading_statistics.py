"""The files of SAS, SPSS, Stata and old Excel give the table that delimited text would."""

import sys
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt

from kddnb import DataWarning, read_table

LOANS = pd.DataFrame(
    {
        "id": ["007", "012", "030"],
        "opened": [date(2009, 1, 2), date(2009, 3, 25), None],
        "debt": [1.5, np.nan, 1234.125],
        "job": [1.0, 2.0, 1.0],
    }
)
JOBS = {"variable_value_labels": {"job": {1: "clerk", 2: "baker"}}}


def assert_loans(table, jobs):
    assert table.id.tolist() == ["007", "012", "030"] and table.job.tolist() == jobs
    assert table.opened.equals(pd.to_datetime(LOANS.opened).dt.as_unit("us"))
    assert table.debt.equals(LOANS.debt)


@pytest.mark.parametrize(
    ("writer", "options"),
    [("sav", JOBS), ("sav", JOBS | {"compress": True}), ("dta", JOBS), ("xport", {})]
    + [("dta", JOBS | {"version": 8})],
)
def test_labels_dates_and_missing_values_are_read(tmp_path, writer, options):
    getattr(pyreadstat, f"write_{writer}")(LOANS, path := tmp_path / "loans", **options)
    assert_loans(read_table(path), ["clerk", "baker", "clerk"] if options else [1, 2, 1])


def test_a_code_that_the_file_declares_missing_is_missing(tmp_path):
    pyreadstat.write_sav(LOANS.fillna({"debt": -9}), tmp_path / "a", missing_ranges={"debt": [-9]})
    assert_loans(read_table(tmp_path / "a"), [1, 2, 1])


def test_damage_and_an_absent_extra_are_named(tmp_path, monkeypatch):
    pyreadstat.write_dta(LOANS, path := tmp_path / "loans.dta")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ValueError, match="loans.dta is cut short"):
        read_table(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match="'stats' extra: pip install pyreadstat"):
        read_table(path)


def test_an_old_workbook_may_have_a_title(tmp_path):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    sheet = book.add_sheet("May")
    sheet.write(0, 0, "Made-up loans")
    for i, row in enumerate([LOANS.columns, *LOANS.itertuples(index=False)], 2):
        for j, cell in enumerate(row):
            if pd.notna(cell):
                sheet.write(i, j, cell, *[dated] * isinstance(cell, date))
    book.save(tmp_path / "loans.xls")
    with pytest.warns(DataWarning, match="skipped"):
        assert_loans(read_table(tmp_path / "loans.xls"), [1, 2, 1])
