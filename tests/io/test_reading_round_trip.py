"""A random typed frame, saved in any format, comes back the same, whole or in pieces."""

import csv

import numpy as np
import pandas as pd
import pytest

from kddnb import read_table
from kddnb.data.columns import Column
from kddnb.io import delimited
from kddnb.io.header import Options
from kddnb.io.reading import TableFile, habits_of, kind_of

BITS = [
    "a",
    "Zü",
    "東",
    " ",
    ",",
    ", ",
    ";",
    "\t",
    "|",
    '"',
    "'",
    "\n",
    "\r\n",
    "\\",
    "%",
    "{",
    "1",
]
N_SEEDS = 10
KINDS = {"count": "number", "amount": "number", "day": "date", "time": "date", "word": "category"}


def random_frame(rng):
    """A row number, and a few columns of any types, with missing values."""
    n = rng.integers(3, 40)
    seconds = rng.integers(0, 2 * 10**9, n).astype("datetime64[s]")
    columns = {
        "count": rng.integers(-(10**6), 10**6, n),
        "amount": (rng.normal(size=n) * 10.0 ** rng.integers(-3, 6)).round(rng.integers(1, 8)),
        "day": seconds.astype("datetime64[D]").astype("datetime64[s]"),
        "time": seconds,
        "word": [f"x{''.join(rng.choice(BITS, rng.integers(4)))}y" for _ in range(n)],
    }
    frame = pd.DataFrame(columns)[rng.permutation(list(columns))[: rng.integers(2, 6)]]
    gaps = rng.random(frame.shape) < rng.choice([0, 0.2])
    gaps[0] = False
    frame = frame.mask(gaps)
    frame.insert(rng.integers(frame.shape[1] + 1), "row", np.arange(n) + 5)
    return frame


def escaped(frame, escapes, gap, sep):
    def spell(cell):
        return gap if pd.isna(cell) else str(cell).translate(str.maketrans(escapes))

    return [sep.join(map(spell, row)) for row in frame.astype(object).to_numpy()]


def save_dump(frame, path):
    escapes = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}
    path.write_bytes("\n".join(["\t".join(frame), *escaped(frame, escapes, r"\N", "\t")]).encode())
    return {"quote": "backslash"}


def save_arff(frame, path):
    types = {"category": "string", "number": "numeric", "date": "date"}
    head = [f"@attribute {name} {types[KINDS.get(name, 'number')]}" for name in frame]
    escapes = {"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
    rows = [f"'{row}'".replace("'?'", "?") for row in escaped(frame, escapes, "?", "','")]
    path.write_bytes("\n".join(["@relation r", *head, "@data", *rows]).encode())


def save_workbook(frame, path):
    frame.replace("\r", "_x000D_", regex=True).to_excel(path, index=False)  # as Excel writes it


def save_text(**options):
    return lambda frame, path: frame.to_csv(path, index=False, **options)


SAVERS = {
    "a.csv": save_text(),
    "a.tsv.gz": save_text(sep="\t", lineterminator="\r\n"),
    "quoted.csv.zip": save_text(quoting=csv.QUOTE_ALL, encoding="utf-8-sig"),
    "german.csv": save_text(sep=";", decimal=",", encoding="utf-16"),
    "dump.tsv": save_dump,
    "a.arff": save_arff,
    "a.xlsx": save_workbook,
    "a.parquet": lambda frame, path: frame.to_parquet(path),
}


def assert_same(table, frame):
    dates = {name: "datetime64[s]" for name in frame if KINDS.get(name) == "date"}
    pd.testing.assert_frame_equal(
        table.astype(dates).astype(object).fillna(np.nan),
        frame.astype(object).fillna(np.nan),
        check_dtype=False,
        check_exact=True,
    )


def in_pieces(path, columns, options):
    kinds = {column.name: kind_of(column) for column in columns}
    file = TableFile(path, Options(**options, expected=list(kinds)), habits_of(columns))
    return pd.concat([frame for frame, _ in file.chunks(kinds)], ignore_index=True)


@pytest.mark.parametrize("name", SAVERS)
def test_a_random_frame_comes_back_or_is_refused_with_a_remedy(name, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 700)
    path, refused = tmp_path / name, 0
    for seed in range(N_SEEDS):
        frame = random_frame(np.random.default_rng([seed, len(name)]))
        options = SAVERS[name](frame, path) or {}
        columns = [Column(column, KINDS.get(column, "number")) for column in frame]
        try:
            whole = read_table(path, **options)
            pieces = in_pieces(path, columns, options)
        except ValueError as error:
            assert name in str(error) and "pass `" in str(error).lower()
            refused += 1
        else:
            assert_same(whole, frame)
            assert_same(pieces, frame)
    assert refused <= N_SEEDS / 5
