"""Workbooks, ARFF and Parquet give the table that delimited text would."""

import gzip
import re
import sys
import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import dask.dataframe as dd
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kddnb import read_table
from kddnb.data.warnings import DataWarning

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


def test_a_sheet_is_found_by_its_target_name_or_number(tmp_path):
    path = tmp_path / "may.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"plan": ["a", "b"], "price": [1, 2]}).to_excel(book, sheet_name="Prices")
        CLEAN.to_excel(book, sheet_name="May", index=False, startrow=3, startcol=1)
        book.sheets["May"]["A1"] = "Customers in May"
    for options in [{"sheet": "May"}, {"sheet": 2}, {"target": "country"}]:
        assert_clean(read_table(path, **options))
    with pytest.warns(DataWarning, match="read the sheet 'Prices'. Pass `sheet=`"):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'June'"):
        read_table(path, sheet="June")


def test_a_workbook_gives_values_and_not_their_display(tmp_path):
    book = openpyxl.Workbook()
    for row in [["id", "bill"], [7, 1.5], [12, "2.5"], [30, "NULL"]]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = "000"
    book.save(tmp_path / "may.xlsx")
    table = read_table(tmp_path / "may.xlsx")
    assert table.id.tolist() == [7, 12, 30]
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
    ("extra", "module"), [("excel", "python_calamine"), ("parquet", "pyarrow.parquet")]
)
def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch, extra, module):
    getattr(CLEAN, f"to_{extra}")(path := tmp_path / "may.xlsx")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {module[:6]}"):
        read_table(path)


def workbook(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for region in merged:
        sheet.merge_cells(region)
    book.save(path := path / "may.xlsx")
    return path


def rewrite(path, *changes):
    """Replace patterns in every part of a workbook."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            for pattern, new in changes:
                xml = re.sub(pattern, new, xml)
            archive.writestr(name, xml)


BILLS = [["town", "bill", "churn"], *[[f"T{n % 3}", 1.5 * n, n % 2] for n in range(30)]]


@pytest.mark.parametrize("options", [{}, {"target": "churn"}, {"text": ["town", "churn"]}])
@pytest.mark.parametrize("top", [[], [["column", "meaning", "gaps"]]])
def test_a_glossary_is_not_taken_for_the_table(tmp_path, top, options):
    glossary = top + [[name, f"The {name}", 0] for name in BILLS[0][::-1]]
    table = read_table(workbook(tmp_path, About=glossary, May=BILLS), **options)
    assert list(table) == BILLS[0] and len(table) == 30


def test_a_cover_that_mentions_the_target_is_not_taken_for_the_table(tmp_path):
    cover = [["Month", "May"], ["Target", "churn"], ["By", "Sales"]]
    assert len(read_table(workbook(tmp_path, Cover=cover, May=BILLS), target="churn")) == 30


@pytest.mark.parametrize("saved", ["<v/>", "", "<v>0</v>"])  # the last is XlsxWriter's
@pytest.mark.parametrize("n_rows", [1, 200])
def test_formulas_that_were_never_calculated_are_refused(tmp_path, saved, n_rows):
    path = workbook(tmp_path, May=[["n", "twice"], *[[1, 2]] * n_rows, [2, "=A2*2"]])
    rewrite(path, ("<v ?/>|<v></v>", saved))
    with pytest.raises(ValueError, match=f"formula in B{n_rows + 2} has no saved value. Recalc"):
        read_table(path)


def test_formulas_that_were_calculated_give_their_values(tmp_path):
    path = workbook(tmp_path, May=[["n", "twice"], [0, "=A2*2"], [2, "=A3*2"], [3, '=""']])
    rewrite(
        path,
        (r"A2\*2</f><v ?/>", "A2*2</f><v>0</v>"),
        (r"A3\*2</f><v ?/>", "A3*2</f><v>4</v>"),
        ('r="B4"', 'r="B4" t="str"'),
    )
    assert read_table(path).twice.fillna(-1).tolist() == [0, 4, -1]


def test_a_merged_value_is_in_each_of_its_cells(tmp_path):
    rows = [["Bills in May"], *BILLS, ["Total", None, 15]]
    table = read_table(workbook(tmp_path, ["A1:C1", "A4:A23", "B30:C31", "A33:B33"], May=rows))
    assert table.town.tolist()[:22] == ["T0", *["T1"] * 20, "T0"] and len(table) == 30
    assert table.loc[27:, ["bill", "churn"]].to_numpy().tolist() == [[40.5] * 2] * 2 + [[43.5, 1]]


def test_a_strict_workbook_is_read(tmp_path):
    CLEAN.to_excel(path := tmp_path / "may.xlsx", index=False)
    rewrite(
        path,
        (
            r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006",
            r"purl.oclc.org/ooxml/\1",
        ),
        ("<workbook ", '<workbook conformance="strict" '),
        (r't="n"><v>39815</v>', 't="d"><v>2009-01-02</v>'),
    )
    assert_clean(read_table(path))


def test_a_workbook_keeps_line_breaks_and_far_dates(tmp_path):
    far = datetime(9999, 12, 31, 23, 59, 59)
    rows = [["office", "until"], ["North_x000D_\nOffice", far], ["x", date(2009, 1, 2)]]
    assert read_table(workbook(tmp_path, May=rows)).loc[0].tolist() == ["North\r\nOffice", far]


def test_a_row_past_the_end_of_any_sheet_is_refused(tmp_path):
    rewrite(path := workbook(tmp_path, May=BILLS), ('<row r="9"', f'<row r="{10**12}"'))
    with pytest.raises(ValueError, match="damaged"):
        read_table(path)


def arff(tmp_path, kind, *rows):
    head = f"@relation r\n@attribute 'last bill' numeric\n@attribute t {kind}\n@data\n"
    (path := tmp_path / "may.arff.gz").write_bytes(gzip.compress((head + "\n".join(rows)).encode()))
    return read_table(path)


@pytest.mark.parametrize(
    ("form", "cell", "meant"),
    [
        ('"dd/MM/yyyy"', "01/02/2009", "2009-02-01"),
        ("MM/dd/yy", "01/02/09", "2009-01-02"),
        ("yyyyMMdd", "99991231", "9999-12-31"),
        ("\"yyyy-dd-MM'T'HH:mm:ss\"", "2009-01-02T03:04:05", "2009-02-01 03:04:05"),
        ("'d MMM yyyy h:mm a Z'", "'1 Feb 2009 3:04 PM +0100'", "2009-02-01 14:04"),
        ("", "2009-02-01T03:04:05", "2009-02-01 03:04:05"),
    ],
)
def test_arff_dates_are_read_as_declared(tmp_path, form, cell, meant):
    dates = arff(tmp_path, f"date {form}", f"1,{cell}", "2,?").t
    assert str(dates[0]).startswith(meant) and pd.isna(dates[1])


def test_arff_row_weights_become_a_column(tmp_path):
    with pytest.warns(DataWarning, match="weights, which are in the column 'weight'"):
        table = arff(tmp_path, "string", "1,a", "2,'{3}'", "3,b,{5}", "{0 4, 1 c}, {0.5} % light")
    assert table.to_dict("list") == {
        "last bill": [1, 2, 3, 4],
        "t": ["a", "{3}", "b", "c"],
        "weight": [1, 1, 5, 0.5],
    }


@pytest.mark.parametrize(
    ("kind", "row", "message"),
    [
        ("real", "last bill,t", "line 5: the word 'last' stands where 'last bill' needs a number"),
        ("real", "1,t", "line 5: the word 't' stands where 't' needs a number"),
        ("date dd/MM/yyyy", "1,12/25/2009", "line 5: '12/25/2009' is not in the date format"),
        ("relational", "1,2", "line 3: cannot read this attribute"),
        ("real", "% remark\0\0\0,2", "line 5: a NUL byte"),
    ],
)
def test_arff_faults_are_named(tmp_path, kind, row, message):
    with pytest.raises(ValueError, match=message):
        arff(tmp_path, kind, row, "1,?")


@pytest.mark.parametrize("int96", [True, False])
def test_parquet_keeps_far_dates(tmp_path, int96):
    times = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2009, 1, 2, 3, 4, 5, 6)]
    table = pa.table({"time": times, "day": [time.date() for time in times]})
    pq.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=int96)
    read = read_table(tmp_path / "a")
    assert read.time.tolist() == times and read.day.tolist()[:2] == times[:2]


def part(path, first):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"n": [first, first + 1]}).to_parquet(path)
    return path


@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("Delta Lake", "_delta_log/0.json"),
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Spark Streaming", "_spark_metadata/0"),
    ],
)
@pytest.mark.parametrize("opened", [".", "table", "table/data/month=5"])
def test_a_table_with_a_log_is_refused_by_name(tmp_path, name, log, opened):
    part(tmp_path / "table/data/month=5/0.parquet", 0)
    (tmp_path / "table" / log).parent.mkdir()
    (tmp_path / "table" / log).write_text("{}")
    with pytest.raises(ValueError, match=f"kept by {name}"):
        read_table(tmp_path / opened)


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_every_part_is_read_once_whatever_its_name(tmp_path):
    folder = part(tmp_path / "table/000000_0", 0).parent
    part(folder / "1.snappy.parq", 2)
    (folder / "2.parquet").symlink_to(part(tmp_path / "elsewhere.parquet", 4))
    (folder / "3").symlink_to(part(tmp_path / "more/0.parquet", 6).parent)
    part(folder / "_temporary/0.parquet", 99)
    (folder / "README.md").write_text("Made up.")
    with pytest.warns(DataWarning, match="not Parquet .*README.md"):
        assert read_table(folder).n.tolist() == list(range(8))
        for target in [folder / "000000_0", folder, tmp_path / "gone"]:
            (folder / "latest").symlink_to(target)
            with pytest.raises(ValueError, match="latest is a broken link|a second way"):
                read_table(folder)
            (folder / "latest").unlink()


def test_a_column_that_only_later_parts_have_is_noted(tmp_path):
    part(tmp_path / "0.parquet", 0)
    pd.DataFrame({"n": [2], "new": [1]}).to_parquet(tmp_path / "1.parquet")
    with pytest.warns(DataWarning, match="the column 'new'"):
        assert read_table(tmp_path).n.tolist() == [0, 1, 2]


def test_a_parquet_page_that_fails_its_checksum_is_refused(tmp_path):
    table = pa.table({"town": [f"town {n}" for n in range(50)]})
    pq.write_table(table, path := tmp_path / "a", compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"town 25", b"town\0\0\0"))
    with pytest.raises(ValueError, match="is cut short or damaged"):
        read_table(path)


def test_parquet_text_that_is_not_utf8_is_refused(tmp_path):
    table = pa.table({"town": [f"town {n}" for n in range(50)]})
    pq.write_table(table, path := tmp_path / "a", compression="none")
    path.write_bytes(path.read_bytes().replace(b"town 25", b"town \xff5"))
    with pytest.raises(ValueError, match="is cut short or damaged"):
        read_table(path)


def test_an_index_is_a_column_only_if_it_has_a_name(tmp_path):
    table = pd.DataFrame({"customer": range(1000, 3500), "bill": 1.5})
    dd.from_pandas(table, npartitions=2).to_parquet(tmp_path / "dask")
    table.set_index(pd.RangeIndex(1000, 3500, name="customer"))[["bill"]].to_parquet(tmp_path / "a")
    assert read_table(tmp_path / "dask").equals(table)
    assert read_table(tmp_path / "a")[["customer", "bill"]].equals(table)


def test_periods_zones_and_times_of_day_are_as_pandas_reads_them(tmp_path):
    months = pd.period_range("2009-01", periods=3, freq="M")
    table = pd.DataFrame({"month": months, "at": months.start_time.tz_localize("Europe/Berlin")})
    stored = pa.Table.from_pandas(table.assign(opens=[time(9), time(9, 30), None]))
    stored = stored.append_column("closes", pa.array([10**9, 0, None], pa.time64("ns")))
    pq.write_table(stored, tmp_path / "a")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a"), pd.read_parquet(tmp_path / "a"))


def test_long_ids_stay_apart_beside_a_part_with_a_missing_one(tmp_path):
    for k, ids in enumerate([[2**60 + 1, 2**60 + 3], [5, None]]):
        pq.write_table(pa.table({"id": ids}), tmp_path / f"{k}.parquet")
    assert read_table(tmp_path).id[:3].map(int).tolist() == [2**60 + 1, 2**60 + 3, 5]


@pytest.mark.parametrize(
    ("form", "cell", "meant"),
    [
        ("yyyy-MM-dd HH:mm:ss.S", "2009-01-02 03:04:05.6", "2009-01-02 03:04:05.006"),
        ("EEEE, d MMMM yyyy", "Friday, 2 January 2009", "2009-01-02"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Fri Jan 02 03:04:05 CET 2009", "2009-01-02 02:04:05"),
    ],
)
def test_arff_dates_are_javas_and_a_sparse_row_has_the_first(tmp_path, form, cell, meant):
    head = f'@relation a\n@attribute n numeric\n@attribute at date "{form}"\n@data\n'
    (tmp_path / "a").write_text(f'{head}1,"{cell}"\n{{0 2}}\n')
    assert read_table(tmp_path / "a")["at"].tolist() == [pd.Timestamp(meant), pd.Timestamp(0)]


def test_a_workbook_may_escape_any_character(tmp_path):
    path = workbook(tmp_path, May=[["code", "n"], ["x_x0009_y", 1], ["z", 2]])
    assert read_table(path).code[0] == "x\ty"
