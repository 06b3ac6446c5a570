"""Every type of pandas, Arrow and Polars is read as what it means, and shown as it was."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kddnb import BoostedStumpsClassifier, FeatureExtractor, Ranker
from kddnb.data.columns import Column, learn_column, level_value, to_dates, to_numbers
from kddnb.data.tables import Table

DATES = [date(1970, 1, 2), None, date(2009, 4, 1)]
MOMENTS = [datetime(1970, 1, 2), None, datetime(2009, 4, 1)]
ZONED = [moment and moment.replace(tzinfo=UTC) for moment in MOMENTS]
SPANS = [timedelta(days=1), None, timedelta(days=2)]
TIMES = [time(1), None, time(2)]
DECIMALS = [Decimal("1.0"), None, Decimal("2.0")]
NUMBERS, WORDS, BYTES = [1, None, 2], ["a", None, "b"], [b"a", None, b"b"]
LISTS, RECORDS = [[1], None, [2]], [{"a": 1}, None, {"a": 2}]
WIDTHS = (8, 16, 32, 64)


def cases(values, pandas=(), arrow=(), polars=()):
    for dtype in pandas:
        yield pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    for dtype in arrow:
        cells = pa.array(values, dtype)
        yield pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(cells)})
        yield pa.table({"x": cells})
    for dtype in polars:
        yield pl.DataFrame({"x": pl.Series(values, dtype=dtype)})


def type_name(table):
    dtype = table.schema.types[0] if isinstance(table, pa.Table) else table["x"].dtype
    return f"{type(table).__module__.partition('.')[0]} {dtype}"


def check(table, kind, expected):
    learnt = Table.learn(table)
    assert learnt.columns[0].kind == kind
    for read in (learnt, Table.read(table, learnt.columns), Table.learn(table, lean=True)):
        np.testing.assert_array_equal(read.cells(0), expected)
    assert Table.learn(table, "all").cells(0).tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    "table",
    [
        *cases(
            NUMBERS,
            [f"{kind}{n}" for kind in ("Int", "UInt") for n in WIDTHS]
            + ["float16", "float32", "Float32", "Float64", "Sparse[float]", object],
            [f"{kind}{n}" for kind in ("int", "uint") for n in WIDTHS] + ["float32", "float64"],
            [pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Float64],
        ),
        *cases([np.float16(1), None, np.float16(2)], arrow=[pa.float16()]),
        *cases(DECIMALS, [object], [pa.decimal128(5, 1), pa.decimal256(50, 1)], [pl.Decimal(5, 1)]),
        *cases(
            SPANS,
            ["timedelta64[s]", "timedelta64[ns]", object],
            [pa.duration("s"), pa.duration("ns")],
            [pl.Duration("ms"), pl.Duration("ns")],
        ),
        *cases(TIMES, [object], [pa.time32("s"), pa.time64("ns")], [pl.Time]),
    ],
    ids=type_name,
)
def test_numbers(table):
    check(table, "number", [1, np.nan, 2])


@pytest.mark.parametrize(
    "table", list(cases([False, None, True], ["boolean", object], ["bool"], [pl.Boolean]))
)
def test_booleans(table):
    check(table, "number", [0, np.nan, 1])


@pytest.mark.parametrize(
    "table",
    [
        *cases(DATES, [object, "period[D]"], [pa.date32(), pa.date64()], [pl.Date]),
        *cases(
            MOMENTS,
            [object, "datetime64[s]", "datetime64[ns]", "period[h]"],
            [pa.timestamp("s"), pa.timestamp("ns")],
            [pl.Datetime("ms"), pl.Datetime("ns")],
        ),
        *cases(
            ZONED,
            [object, "datetime64[us, Asia/Tokyo]"],
            [pa.timestamp("us", "Asia/Tokyo")],
            [pl.Datetime("us", "Asia/Tokyo")],
        ),
    ],
    ids=type_name,
)
def test_dates(table):
    check(table, "date", [1, np.nan, 14_335])


@pytest.mark.parametrize(
    "table",
    [
        *cases(
            WORDS,
            [object, "str", "string[python]", "string[pyarrow]", "category", "Sparse[object]"],
            ["string", "large_string", pa.string_view(), pa.dictionary(pa.int8(), pa.string())],
            [pl.String, pl.Categorical, pl.Enum(["b", "a"]), pl.Object],
        ),
        *cases(BYTES, [object], ["binary", pa.binary(1), pa.binary_view()], [pl.Binary]),
        *cases(NUMBERS, ["category"], [pa.dictionary(pa.int8(), pa.int64())]),
        *cases(WORDS, arrow=[pa.run_end_encoded(pa.int32(), pa.string())]),
        *cases([pd.Interval(0, 1), None, pd.Interval(1, 2)], ["interval"]),
        *cases(
            LISTS,
            [object],
            [pa.list_(pa.int8()), pa.large_list(pa.int8()), pa.list_(pa.int8(), 1)],
            [pl.List(pl.Int8), pl.Array(pl.Int8, 1)],
        ),
        *cases(RECORDS, [object], [pa.struct({"a": pa.int8()})], [pl.Struct({"a": pl.Int8})]),
        *cases(RECORDS, arrow=[pa.map_(pa.string(), pa.int8())]),
    ],
    ids=type_name,
)
def test_categories(table):
    check(table, "category", [1, 0, 2])


@pytest.mark.parametrize(
    "table",
    list(cases([None] * 3, [object, "m8[s]", "period[D]"], ["null", "date32"], [pl.Null, pl.Time])),
    ids=type_name,
)
def test_empty_columns(table):
    assert Table.learn(table).columns[0].kind == "empty"


def test_a_month_is_its_first_day_and_a_far_date_is_itself():
    assert learn_column("x", pd.Series(["2009-04"], dtype="period[M]"))[1] == 14_335
    for table in cases([date(9999, 12, 31)], [object, "period[D]"], ["date32"], [pl.Date]):
        assert Table.learn(table).cells(0) == 2_932_896
    made = FeatureExtractor(n_indicators=0).fit_transform(pd.DataFrame({"x": ["9999-12-31", None]}))
    assert made.x[0] == pd.Timestamp("9999-12-31") and made.x[1] is pd.NaT


def test_durations_and_arrow_dates_give_the_model_of_their_numbers():
    days = np.random.default_rng(0).integers(0, 900, (400, 2))
    y = days.sum(axis=1) > 1_000
    plain = pd.DataFrame({"wait": days[:, 0], "day": days[:, 1].astype("datetime64[D]")})
    typed = plain.assign(wait=pd.to_timedelta(plain.wait, "D")).astype({"day": "date32[pyarrow]"})
    expected, found = Ranker().fit(plain, y), Ranker().fit(typed, y)
    assert found.rank(typed).equals(expected.rank(plain)) and found.warnings_ == expected.warnings_
    assert found.explain(typed).equals(expected.explain(plain))
    assert found.rank(pa.table(typed)).equals(found.rank(pl.from_pandas(typed)))


FRACTIONS = pd.Series([0.1, 0.2, 1 / 3, 1234.56])
SINGLES = FRACTIONS.astype("float32")
PRECISIONS = {
    "double": FRACTIONS,
    "single": SINGLES,
    "widened": SINGLES.astype(float),
    "category": SINGLES.astype("category"),
    "nullable": SINGLES.astype("Float32"),
    "arrow": SINGLES.astype("float32[pyarrow]"),
    "text": pd.Series(["0.1", "0.2", "0.33333334", "1234.56"]),
}


@pytest.mark.parametrize("fitted", PRECISIONS)
def test_levels_are_the_same_at_any_precision(fitted):
    column, codes = learn_column("x", PRECISIONS[fitted], categorical=True)
    for cells in PRECISIONS.values():
        assert column.read(cells).tolist() == codes.tolist() == [1, 2, 3, 4]
    assert column.read(pd.Series([0.3, 0.10001, 1234.57])).tolist() == [5, 5, 5]


def test_halves_and_close_levels():
    column, _ = learn_column("x", pd.Series([0.1, 0.2], dtype="float16"), categorical=True)
    assert column.read(pd.Series([0.2, 0.1])).tolist() == [2, 1]
    column, _ = learn_column("x", pd.Series([16_777_217, 1_234_567.12]), categorical=True)
    assert column.read(pd.Series([16_777_216, 1_234_567.13])).tolist() == [3, 3]
    model = BoostedStumpsClassifier(categorical="all")
    model.fit(SINGLES.repeat(10).to_frame(), np.repeat([0, 1, 0, 1], 10))
    assert model.predict(FRACTIONS.to_frame()).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("start, step", [(4e15, 100), (1, 1e-12), (-1e300, 1e287), (1.7e9, 0.25)])
def test_close_numbers_are_shown_apart(start, step):
    values = start + step * np.arange(256)
    column, _ = learn_column("x", pd.Series(values))
    for texts in (column.show_all(values, digits=3), [column.show(value) for value in values]):
        assert np.abs(np.array(texts, float) - values).max() <= step / 2
        assert len(set(texts)) == 256


def test_numbers_are_shown_no_longer_than_they_need():
    column = Column("x", "number")
    assert column.show_all([5.08369853572264, 123456789, 0.1 + 0.2], 4) == [
        "5.084",
        "123456789",
        "0.3",
    ]
    assert column.show_all([]) == [] and column.show(0.1 + 0.2) == "0.3"


def test_the_last_second_of_9999_is_read_and_shown_whatever_its_neighbours():
    texts = ["9999-12-31 23:59:59.9999999", "9999-12-31", "2009-04-25 12:00:00.1234567"]
    column, days = learn_column("x", pd.Series([*texts, "0001-01-01"]))
    shown = ["9999-12-31 23:59:59", "9999-12-31", "2009-04-25 12:00", "0001-01-01"]
    assert [column.show(day) for day in days] == shown
    assert column.show_all(days)[0] == "9999-12-31 23:59"
    assert column.show_all([days[0] - 1 / 86_400, days[0]])[1] == shown[0]


def test_a_time_without_a_zone_does_not_take_its_neighbours():
    texts = ["1970-01-01T00:00-12:00", "1970-01-01 12:00", "1970-01-01 13:00:00.5 +0100"]
    assert to_dates([*texts, "1970-01-01T12:00Z", "1970-01-01 14:00+02"]).tolist() == [0.5] * 5


@pytest.mark.parametrize("start", ["", "1.", "1e", "2009-04-25 12:00:00."])
def test_a_long_cell_is_read_in_one_pass(start):
    """If the time grew as the square of the length, this would take days."""
    text = start + "1" * 2_000_000 + "x"
    assert level_value(text) is None and np.isnan([to_numbers([text]), to_dates([text])]).all()
    with pytest.raises(ValueError, match=r"2,000,0\d\d characters") as error:
        Column("x", "number").read(pd.Series([text]))
    assert len(str(error.value)) < 200
