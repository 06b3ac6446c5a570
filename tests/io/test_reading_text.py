"""Delimited text as people save it gives the clean table, or a message that names the cause."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from kddnb import read_table
from kddnb.data.columns import Column
from kddnb.data.tables import MAX_COLUMNS
from kddnb.data.warnings import DataWarning
from kddnb.io import delimited, reading

ROWS = np.arange(40)
CLEAN = pd.DataFrame(
    {
        "id": [f"{7 * row:05}" for row in ROWS],
        "joined": pd.Timestamp("2009-01-02") + pd.to_timedelta(9 * ROWS, "D"),
        "bill": np.where(ROWS % 7 == 3, np.nan, 123.25 * ROWS - 200),
        "calls": 61 * ROWS,
        "town": ["Zürich", "São Paulo", "Windhoek, NA", 'The "Loop"', "O'Fallon"] * 8,
        "country": ["NA", "None", "US", "DE"] * 10,
        "churn": ["Yes", "No"] * 20,
    }
)


def text(frame=CLEAN, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def spelt(pattern, marks=",."):
    def spell(value):
        return pattern.format(value).translate(str.maketrans(",.", marks))

    return CLEAN.assign(bill=CLEAN.bill.map(spell, na_action="ignore"))


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "may.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def assert_clean(table):
    assert table.joined.dtype.kind == "M"
    table = table.astype({"joined": CLEAN.joined.dtype})  # the unit depends on pandas' version
    pd.testing.assert_frame_equal(table, CLEAN, check_dtype=False, check_exact=True)


SAVED = {
    "plain": text(),
    "semicolons": text(sep=";"),
    "tabs": text(sep="\t"),
    "pipes": text(sep="|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "thousands": text(spelt("{:,.2f}")),
    "German thousands": text(spelt("{:,.2f}", ".,"), sep=";"),
    "French thousands": text(spelt("{:,.2f}", "\N{NARROW NO-BREAK SPACE},"), sep=";"),
    "dollars": text(spelt("${:,.2f}")),
    "BOM": text().encode("utf-8-sig"),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "Windows-1252": text().encode("cp1252"),
    "UTF-16": text(sep="\t").encode("utf-16"),
    "title": "Customers in May\nExported 2009-06-01\n\n" + text(),
    "padded title": "Customers in May,,,,,,\n,,,,,,\n" + text(),
    "Excel's sep line": "sep=;\n" + text(sep=";"),
    "empty rows": "\n" + text().replace("No\n", "No\n\n,,,,,,\n"),
    "totals": text() + "Total,,9.5,47580,,,\n",
    "stray spaces": text(sep="|", quoting=csv.QUOTE_NONE).replace("|", " | "),
    "trailing separators": text().replace("\n", ",\n"),
    "no last newline": text().rstrip(),
    "day first": text(date_format="%d/%m/%Y"),
    "month first": text(date_format="%m/%d/%Y"),
    "dotted dates": text(date_format="%d.%m.%Y"),
    "named months": text(date_format="%d-%b-%y"),
    "gzip": gzip.compress(text().encode()),
    "zip": zipped(**{"may.csv": text(), "__MACOSX/._may.csv": "x"}),
    **{f"{gap!r} for missing": text(na_rep=gap) for gap in [" ", "?", "NA", "NULL", "#N/A"]},
}


@pytest.mark.parametrize("block_size", [delimited.BLOCK_SIZE, 200])
@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_clean_table(read, way, block_size, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", block_size)
    assert_clean(read(SAVED[way]))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (text(sep="~"), {"sep": "~"}),
        (text(sep="\t"), {"sep": "tab"}),
        (text().encode("mac-roman"), {"encoding": "mac-roman"}),
        (text().encode("utf-16-le"), {"encoding": "utf-16-le"}),
        (text(header=False), {"names": list(CLEAN)}),
        (text(header=False), {"names": list(CLEAN), "no_header": True}),
        (text(header=list("abcdefg")), {"names": list(CLEAN)}),
        ("a,b,c,d,e,f,g\n1,2,3,4,5,6,7\n" + text(), {"skip_rows": 2}),
        (
            text(header=[f"X{j}" for j in range(7)]).split("\n")[0] + "\n" + text(),
            {"target": "churn"},
        ),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_an_option_settles_what_the_file_does_not(read, content, options):
    assert_clean(read(content, **options))


def test_a_missing_header_is_noticed_and_costs_no_row(read):
    with pytest.warns(DataWarning, match="seems to have no header"):
        table = read(text(header=False))
    assert list(table) == [f"c{j}" for j in range(1, 8)]
    assert_clean(table.set_axis(list(CLEAN), axis=1))


def test_ambiguous_dates_ask_for_the_order(read):
    content = "n,day\n1,01/02/2009\n2,03/04/2009\n"
    with pytest.raises(ValueError, match="line 2: '01/02/2009'.*day_first=True"):
        read(content)
    assert read(content, day_first=True).day.dt.month.tolist() == [2, 4]
    assert read(content, day_first=False).day.dt.month.tolist() == [1, 3]


def test_ambiguous_numbers_ask_for_the_mark(read):
    content = "name;bill\na;1.234\nb;5.678\n"
    with pytest.raises(ValueError, match="line 2: '1.234'.*decimal="):
        read(content)
    assert read(content, decimal=",").bill.tolist() == [1234, 5678]
    assert read(content, decimal=".").bill.tolist() == [1.234, 5.678]


def test_a_cell_may_span_lines_and_blocks(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 30)
    notes = pd.DataFrame({"n": ROWS, "note": [f"called,\n\nleft {row}" for row in ROWS]})
    assert read(text(notes)).to_dict("list") == notes.to_dict("list")


def test_text_far_down_a_column_keeps_the_zeros_above_it(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 100)
    codes = ["007", "012"] * 100 + ["A1", "B2"] * 100
    assert read(text(pd.DataFrame({"n": range(400), "code": codes}))).code.tolist() == codes


def test_long_ids_are_not_rounded(read):
    assert read("card,n\n9007199254740993,1\n,2\n").card[0] == "9007199254740993"


LINES = text().splitlines(keepends=True)
FAULTS = {
    "": "is empty",
    " \n\n": "is empty",
    LINES[0]: "no rows below its header",
    "".join(LINES[:9])
    + "1,Bern,3\n"
    + "".join(LINES[9:]): "line 10: 3 cells, where the table has 7",
    text() + LINES[1].rstrip() + ",more\n": "line 42: 8 cells",
    text()[:-12]: "line 41: 5 cells",
    text() + text(): "line 42: the header is repeated",
    text(quoting=csv.QUOTE_ALL).encode("utf-8-sig") * 2: "line 42: the header is repeated",
    zipped(a=text())[:-6] + b"\xff\xff\xff\x00\x00\x00": "cut short or damaged",
    text().replace("calls", "bill"): "more than one column called 'bill'",
    text() + '00999,2009-01-01,1,1,"Bern,CH,No\n': "line 42",
    text(date_format="%d/%m/%Y").replace("20/01", "01/20"): "line 4: '01/20/2009' in column",
    gzip.compress(text().encode())[:-30]: "cut short or damaged",
    CLEAN.to_json(orient="records", date_format="iso"): "looks like JSON, XML or HTML",
    CLEAN.to_html(): "looks like JSON, XML or HTML",
    zipped(a=text())[:-30]: "cut short or damaged",
    zipped(a=text(), b=text()): "holds 2 files",
    b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9: "is not delimited text",
    b"\xd0\xcf\x11\xe0" + bytes(500): "damaged, or locked",
}


@pytest.mark.parametrize("content", FAULTS, ids=list(FAULTS.values()))
def test_a_fault_is_named_with_its_file(read, content):
    with pytest.raises(ValueError, match=f"may.csv.*{FAULTS[content]}") as refusal:
        read(content)
    assert " --" not in str(refusal.value)


def test_the_wrong_encoding_is_refused_at_its_line(read):
    with pytest.raises(ValueError, match="line 2: cannot decode it"):
        read(text().encode("cp1252"), encoding="utf-8")


def test_wide_tables_are_read_up_to_a_limit(read):
    def wide(width):
        return ",".join(f"v{j}" for j in range(width)) + "\n" + ",".join("1" * width) + "\n"

    assert read(wide(2_000)).shape == (1, 2_000)
    with pytest.raises(ValueError, match=f"the limit is {MAX_COLUMNS:,}"):
        read(wide(MAX_COLUMNS + 1))


def test_an_archive_is_refused_once_it_passes_its_limit(read):
    megabyte = gzip.compress(b"0,0\n" * 2**18)
    with pytest.raises(ValueError, match="unpacks to more than 256 MB"):
        read(megabyte * 300)


def test_too_many_cells_are_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_CELLS", CLEAN.size - 1)
    with pytest.raises(ValueError, match="too many to read at once"):
        read(text())


def column_file(cells, place=1, sep=",", end="\n"):
    """A table with `cells` written as they are, as its first, middle or last column."""
    rows = [["n", "churn"]] + [[str(n), str(n % 2)] for n in range(len(cells))]
    for row, cell in zip(rows, ["item", *cells]):
        row.insert(place, cell)
    return "".join(sep.join(row) + end for row in rows)


GOODS = ['"Big box', "lamp", 'TV 32"']
TOWNS = ["'Ede'", "'s-Hertogenbosch", "Breda", "'t Zand", *["'Ede'"] * 6]


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(("sep", "end"), [(",", "\n"), ("\t", "\r\n"), (";", "\r")])
@pytest.mark.parametrize("above", [0, 200])
@pytest.mark.parametrize("goods", [GOODS, GOODS[::2], ['"Big box', '"Small box']])
def test_stray_quotes_swallow_no_row(read, goods, above, sep, end, place):
    cells = ["desk"] * above + goods * 20
    content = column_file(cells, place, sep, end)
    with pytest.raises(ValueError, match=f'line {above + 2}: a quote is not closed.*quote="none"'):
        read(content, sep=sep)
    assert read(content, quote="none").item.tolist() == cells


@pytest.mark.parametrize(
    "content",
    [
        "item\n{}\n{}\n{}\n",
        "item,sold\n{},yes\n{},no\n{},no\n",
        'by,item,n\n"A, B",{},1\nC,{},2\nD,{},3\n',
    ],
)
def test_stray_quotes_are_found_in_narrow_tables(read, content):
    with pytest.raises(ValueError, match="line 2: a quote is not closed"):
        read(content.format(*GOODS))


@pytest.mark.parametrize("place", [0, 1, 2])
def test_an_apostrophe_that_starts_a_name_is_no_quote(read, place):
    assert read(column_file(TOWNS * 30, place)).item.tolist() == TOWNS * 30
    with pytest.raises(ValueError, match="line 203: a quote is not closed"):
        read(column_file(["'Ede'"] * 200 + TOWNS, place))


def test_apostrophes_may_be_the_quotes(read):
    assert read(column_file(["'Ede'", "'Urk, NL'"] * 9)).item.tolist() == ["Ede", "Urk, NL"] * 9


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_line_break_in_a_cell_stays_as_written(read, place, end):
    cells = ["North\r\nOffice", "North\nOffice", "North\rOffice", "Flat 2, High St\nLeeds, UK", "x"]
    content = column_file([f'"{cell}"' for cell in cells], place, end=end)
    assert read(content).item.tolist() == cells


def test_prose_that_spans_lines_needs_no_figure_beside_it(read):
    table = read('id,home,left\nA,"Flat 2, High St\nLeeds, UK",yes\nB,Ulm,no\nC,Ulm,no\n')
    assert table.home[0] == "Flat 2, High St\nLeeds, UK"


def test_naming_the_quote_trusts_it(read):
    assert read(column_file(GOODS), quote='"').item.tolist() == ["Big box,0\n1,lamp,1\n2,TV 32"]


@pytest.mark.parametrize(
    ("content", "sep"),
    [('n item y\n1  "Big  0\n2  TV"  1\n', " "), ('n,item,y,\n1,"Big,0,\n2,TV",1\n', ",")],
)
def test_spare_separators_hide_no_stray_quote(read, content, sep):
    with pytest.raises(ValueError, match="line 2: a quote is not closed"):
        read(content, sep=sep)


def test_a_named_quote_may_be_padded_but_must_be_closed(read):
    assert read(column_file(['"a\nb" ', "c"]), quote='"').item.tolist() == ["a\nb", "c"]
    with pytest.raises(ValueError, match="may.csv is cut short"):
        read(column_file(["c", '"a'], place=2), quote='"')


def test_a_title_may_span_lines(read):
    assert_clean(read('"Customers\nin May"\n' + text()))


def test_a_header_may_span_lines(read):
    assert read('"last\nbill",n\n1.5,2\n2.5,3\n').to_dict("list") == {
        "last\nbill": [1.5, 2.5],
        "n": [2, 3],
    }


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped(a=data)])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("line", [1, 2, 3_000])
@pytest.mark.parametrize("damage", ["1\x005", "\x00" * 4096])
def test_a_nul_is_refused_with_its_line(read, damage, line, encoding, pack):
    lines = column_file(["a long name for a lamp" * 3] * 3_000).splitlines(keepends=True)
    lines[line - 1] = damage + lines[line - 1]
    with pytest.raises(ValueError, match=f"may.csv, line {line}: a NUL byte"):
        read(pack("".join(lines).encode(encoding)))


@pytest.mark.parametrize("line", [2, 200])
def test_a_cell_too_long_for_the_parser_is_named_as_such(read, line):
    cells = ['"lamp"'] * 200
    cells[line - 2] = '"' + "x" * 200_000 + '"'
    with pytest.raises(ValueError, match=f"line {line}: a cell is longer than 131,072 characters"):
        read(column_file(cells))
    with pytest.raises(ValueError, match="line 2: a cell is longer than 131,072 characters"):
        read(column_file(["x" * 200_000, "lamp"]))


@pytest.mark.parametrize("unit", ["1", "0", "1,000", "1.", " 1", "-", "\\", "2009-01-01 00:00"])
def test_a_long_cell_that_is_nearly_a_figure_is_text(read, unit):
    cell = (unit * (100_000 // len(unit)) + "x").strip()  # a square of this would take hours
    assert read(column_file(["1", cell, "2"], sep=";"), sep=";").item[1] == cell


def test_thousands_of_leading_zeros_are_still_a_number(read):
    assert read(column_file(["0" * 5000 + "7", "$1", "$1"])).item.tolist() == [7, 1, 1]


@pytest.mark.parametrize("above", [0, 300])
@pytest.mark.parametrize(
    ("written", "meant"),
    [("ab", "ab"), ("a\\\tb", "a\tb"), ("a\\tb", "a\tb"), ("a\\\nb", "a\nb"), ("a\\nb", "a\nb")]
    + [("a\\\\b", "a\\b"), ("N", "N")],
)
def test_a_dump_is_read_as_its_database_means_it(read, written, meant, above):
    content = column_file(["x"] * above + ["x", "\\N", written], sep="\t") + "\\N\tx\t1\n"
    table = read(content)[above:]
    assert table.item.fillna("missing").tolist() == ["x", "missing", meant, "x"]
    assert table.n.isna().tolist() == [False, False, False, True]


def test_a_dump_may_have_quotes_that_mean_nothing(read):
    table = read(column_file([*GOODS, "\\N", "a\\tb"], sep="\t"), quote="backslash")
    assert table.item.fillna("missing").tolist() == [*GOODS, "missing", "a\tb"]


def test_backslashes_outside_a_dump_are_kept(read):
    paths = ["C:\\temp", "C:\\Users", "\\\\nas\\new"]
    assert read(column_file([*paths, "\\N"], sep="\t")).item.dropna().tolist() == paths
    escaped = ['"say \\"hi\\", twice"', "C:\\temp"] * 3
    assert read(column_file(escaped)).item.tolist() == ['say "hi", twice', "C:\\temp"] * 3


@pytest.mark.parametrize("columns", [[], [Column("item", "date")]])
@pytest.mark.parametrize("beside", ["2009-01-02", "2009-01-02 03:04:05.1234567"])
@pytest.mark.parametrize("far", ["9999-12-31", "9999-12-31 23:59:59.9999999", "0001-01-01"])
def test_a_far_date_does_not_depend_on_its_neighbours(read, far, beside, columns):
    assert str(read(column_file([far, beside]), columns=columns).item[0])[:10].endswith(far[3:10])


@pytest.mark.parametrize(
    "options", [{"sep": "::"}, {"quote": "`"}, {"decimal": "'"}, {"skip_rows": -1}]
)
def test_python_is_told_of_its_own_options(read, options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}=`"):
        read(text(), **options)


@pytest.mark.parametrize("end", ["\n", ""])
def test_rows_that_end_early_get_missing_cells(read, end):
    short = [",".join(line.split(",")[:4]) for line in LINES[-3:]]
    with pytest.warns(DataWarning, match="end early .* line 39"):
        table = read("".join(LINES[:-3]) + "\n".join(short) + end)
    assert table.calls.equals(CLEAN.calls) and table.town.isna().tolist() == list(ROWS >= 37)


@pytest.mark.parametrize("ids", [["007683", "007683", "120001"], ["007", "07", "7"], ["07", "7"]])
def test_ids_keep_their_zeros_however_often_they_repeat(read, ids):
    assert read(text(pd.DataFrame({"id": ids * 5, "month": "01"}))).to_dict("list") == {
        "id": ids * 5,
        "month": [1] * len(ids * 5),
    }


def test_a_padded_id_far_down_keeps_its_zeros(read):
    ids = [str(n) for n in range(100_000, 103_000)] + ["007683"]
    assert read(text(pd.DataFrame({"n": 1, "id": ids}))).id.tolist() == ids
