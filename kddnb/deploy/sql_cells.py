"""SQL that reads a number, a date or a level just as Python does.

One blank makes a column of amounts text, and SQLite then agrees that '1000' <= 20. So text is cast
only if it is spelt like a number from end to end; other text with digits stops the query, and words
are missing. Where there are no regular expressions, a text is judged by its shape, in which every
digit is 0. Levels that all spell numbers are compared as numbers, so that 7, 7.0 and '007' match.

No two databases share a date function, but all write ISO text. Its digits are checked, and turned
into seconds since 1 March of the year 0, so that the leap day comes last. Division is only ever
exact, as some databases truncate and others do not.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from kddnb.data.columns import Column, level_value
from kddnb.data.spelling import MISSING_WORDS
from kddnb.deploy.sql_dialects import PORTABLE, Dialect

sql_name, sql_text = PORTABLE.name, PORTABLE.text


_SPACES = [chr(code) for code in range(0x3001) if unicodedata.category(chr(code)) == "Zs"]
_DIGITS = "0123456789"
_FIGURES = f"{_DIGITS}.,e +-"
_DATED = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")  # a level that was a date


def blanks(sql: Dialect) -> str:
    """The one-row table of characters to trim."""
    characters = sql.text("".join(["\t\n\r", *_SPACES]))
    return f"(SELECT {characters} AS blanks) AS trimmed"


def _cell(column: Column, sql: Dialect) -> str:
    return f"t.{sql.name(column.name)}"


def _as_text(column: Column, sql: Dialect) -> str:
    dated = column.kind == "date" or all(map(_DATED.fullmatch, column.levels or [""]))
    cell = _cell(column, sql)
    return sql.iso(cell, column.name) if dated else sql.to_text.format(cell)


def trimmed_text(column: Column, sql: Dialect) -> str:
    """The cell of a number or a date, as text."""
    return sql.trim.format(_as_text(column, sql))


def _shape(text: str) -> str:
    for digit in "123456789":
        text = f"REPLACE({text}, '{digit}', '0')"
    return text


def _one_of(text: str, options: Iterable[str]) -> str:
    return f"{text} IN ({', '.join(map(sql_text, options))})"


def _unreadable(column: Column, text: str, sql: Dialect) -> str:
    """What becomes of a cell that is no number or date: NULL, or an error."""
    if column.has_words and column.convention is None:  # training read such cells as missing
        return "NULL"
    has_digit = sql.matches.format(text, "[0-9]") if sql.matches else f"{_shape(text)} LIKE '%0%'"
    marker = _one_of(f"LOWER({text})", sorted(word for word in MISSING_WORDS if "0" in word))
    if column.has_words and column.kind == "number":  # no convention has these in a number
        first = sql.substring.format(sql.trim_start.format(f"LOWER({text})", _FIGURES), 1, 1)
        marker += f" OR {_one_of(first, ':/abcdfghijklmnopqrstuvwxyz')}"
    sentence = sql.text(f"kddnb: column {column.name!r} holds {column.kind}s, but has ")
    refusal = sql.refusal.format(sql.concatenate.format(sentence, text))
    return f"CASE WHEN {has_digit} AND NOT ({marker}) THEN {refusal} END"


_NUMBER = "^[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,4})?$"


def _spells_a_number(text: str, sql: Dialect) -> str:
    if sql.matches:
        return sql.matches.format(text, _NUMBER)
    plain = f"REPLACE(LOWER({text}), '+', '-')"
    first = sql.substring.format(sql.trim_start.format(plain, "-."), 1, 1)
    exponent = sql.trim_start.format(sql.trim_start.format(plain, "-"), f".{_DIGITS}")
    forms = ["", *(f"e{sign}{'0' * size}" for sign in ("", "-") for size in range(1, 5))]
    return (
        f"{first} BETWEEN '0' AND '9' AND {plain} NOT LIKE '--%' AND {text} NOT LIKE '%.%.%' "
        f"AND {_one_of(_shape(exponent), forms)}"
    )


def _exact_or_null(value: float, sql: Dialect) -> str:
    return "NULL" if np.isnan(value) else sql.exact(value)


def _number(column: Column, words: dict[str, float], otherwise: str, sql: Dialect) -> str:
    text = trimmed_text(column, sql)
    plain = _spells_a_number(text, sql)
    if column.convention == "," and sql.typed != "NULL":  # in such text, 1.234 is over a thousand
        plain += f" AND {text} NOT LIKE '%.___'"
    words = {"true": 1.0, "false": 0.0} | words
    spelt = " ".join(
        f"WHEN '{word}' THEN {_exact_or_null(value, sql)}" for word, value in words.items()
    )
    return (
        f"COALESCE({sql.typed.format(_cell(column, sql))}, "
        f"CASE WHEN {plain} THEN {sql.to_double.format(text)} "
        f"ELSE CASE LOWER(COALESCE({text}, '')) {spelt} ELSE {otherwise} END END)"
    )


def _amount(column: Column, sql: Dialect) -> str:
    ends = {"": column.high, "+": column.high, "-": column.low}
    words = {sign + word: end for sign, end in ends.items() for word in ("inf", "infinity")}
    return _number(column, words, _unreadable(column, trimmed_text(column, sql), sql), sql)


NO_NUMBER = -1e300


def sql_key(number: float, sql: Dialect = PORTABLE) -> str:
    """A number that a cell must equal. NaN stands for a missing value."""
    return sql.exact(NO_NUMBER if np.isnan(number) else number)


def _level_numbers(column: Column) -> list[float] | None:
    """The levels as numbers, if doubles can tell them apart."""
    values = [level_value(level) for level in column.levels]
    numbers = [float(value) for value in values if value is not None and abs(value) < 2**53]
    return numbers if len(set(numbers)) == len(values) else None


def _spellings(level: str) -> list[str]:
    found = [unicodedata.normalize("NFD", level)]
    value = level_value(level)
    if value is not None and abs(value) < 10**40:
        found += [f"{value.normalize():f}", repr(float(value))]
        found += {0.0: ["false"], 1.0: ["true"]}.get(float(value), [])
    if _DATED.fullmatch(level):
        moment = level if " " in level else f"{level} 00:00:00"
        found += [moment, f"{moment}.000000", moment.replace(" ", "T")]
    return found


def _number_keys(column: Column, numbers: list[float], sql: Dialect) -> dict[int, list[str]]:
    singles = np.array([number for number in numbers if number % 1], np.float32)
    others = {float(form) for single in singles for form in (single, str(single))} - set(numbers)
    keys = {code: [sql_key(number, sql)] for code, number in enumerate([np.nan, *numbers])}
    for number, code in zip(sorted(others), column.read(pd.Series(sorted(others), dtype=float))):
        if code in keys:  # Python takes it for that level
            keys[code].append(sql_key(number, sql))
    return keys


def _lowered(text: str) -> set[str]:
    """What LOWER may make of the usual spellings of `text`. Some engines lower only A to Z."""
    spellings = [text, text.upper(), text.lower(), text.title(), text.capitalize()]
    same = [form for form in spellings if form.lower() == text.lower()]  # "ß" in capitals is not
    return {text.lower(), *(spelling.encode().lower().decode() for spelling in same)}


def _by_case(column: Column) -> list[str]:
    """The levels that only their case tells from another."""
    return [level for level in column.levels if level.lower() not in column.by_lower_case]


def level_keys(column: Column, sql: Dialect = PORTABLE) -> dict[int, list[str]]:
    """For each code of a category, the values of `read_cell` that stand for it."""
    if (numbers := _level_numbers(column)) is not None:
        return _number_keys(column, numbers, sql)
    codes, exact = {"": 0}, set(_by_case(column))
    for spell in (lambda level: [level], _spellings):
        for code, level in enumerate(column.levels, 1):
            for spelling in spell(level):
                for key in [f" {spelling}"] if level in exact else sorted(_lowered(spelling)):
                    codes.setdefault(key, code)
    keys = defaultdict(list)
    for spelling, code in codes.items():
        keys[code].append(sql.text(spelling))
    return keys


def _level(column: Column, sql: Dialect) -> str:
    if _level_numbers(column) is not None:
        return _number(column, {"": NO_NUMBER, "nan": NO_NUMBER}, "NULL", sql)
    text, hard_space = _as_text(column, sql), sql.text("\N{NO-BREAK SPACE}")
    spaced = f"REPLACE({text}, {hard_space}, ' ')"
    level = f"COALESCE({sql.trim.format(spaced)}, '')"
    if column.presence:
        return f"CASE WHEN {level} = '' THEN '' ELSE {sql.text(column.levels[0])} END"
    exact = [form for name in _by_case(column) for form in (name, *_spellings(name))]
    if not exact:
        return f"LOWER({level})"
    listed = ", ".join(map(sql.text, dict.fromkeys(exact)))
    marked = sql.concatenate.format("' '", level)  # no other key starts with a space
    return f"CASE WHEN {level} IN ({listed}) THEN {marked} ELSE LOWER({level}) END"


_DATE = (
    "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]*)?)?"
    " *(Z|[+-][0-9]{2}(:?[0-9]{2})?)?)?$"
)


def _digits(text: str, sql: Dialect, start: int, length: int = 2) -> str:
    digits = sql.substring.format(text, start, length)
    return sql.to_integer.format(sql.concatenate.format("'0'", digits))


def _shaped_like_a_date(text: str, sql: Dialect) -> str:
    if sql.matches:
        return sql.matches.format(text, _DATE)
    shape, part = _shape(f"REPLACE({text}, 'T', ' ')"), sql.substring.format
    zones = ["", "Z", *(sign + zone for sign in "+-" for zone in ("00", "0000", "00:00"))]
    after_minutes = _one_of(part(text, 17, 1), ["", " ", "Z", "+", "-"])
    after_seconds = _one_of(part(text, 20, 1), ["", " ", "Z", "+", "-", "."])
    start = _one_of(part(shape, 1, 16), ["0000-00-00", "0000-00-00 00:00"])
    middle = f"({after_minutes} OR {part(shape, 17, 3)} = ':00' AND {after_seconds})"
    end = _one_of(sql.trim_start.format(part(shape, 17, 4_000), "0:. "), zones)
    return f"{start} AND {middle} AND {end}"


def _clock(text: str, sql: Dialect) -> tuple[str, str, str]:
    """The hour, the minute and the second."""
    second = f"CASE {sql.substring.format(text, 17, 1)} WHEN ':' THEN {_digits(text, sql, 18)}"
    return _digits(text, sql, 12), _digits(text, sql, 15), f"{second} ELSE 0 END"


def _zone(text: str, sql: Dialect) -> tuple[str, str]:
    """The sign of the offset from UTC, and its size in minutes."""
    rest = sql.trim_start.format(sql.substring.format(text, 17, 4_000), f"{_DIGITS}:. ")
    zone = f"REPLACE({rest}, ':', '')"
    minutes = f"(60 * {_digits(zone, sql, 2)} + {_digits(zone, sql, 4)})"
    return sql.substring.format(zone, 1, 1), minutes


def _is_a_real_date(text: str, sql: Dialect) -> str:
    year, month, day = _digits(text, sql, 1, 4), _digits(text, sql, 6), _digits(text, sql, 9)
    hour, minute, second = _clock(text, sql)
    by_4, by_100, by_400 = (sql.remainder.format(year, years) for years in (4, 100, 400))
    last_day = (
        f"CASE WHEN {month} IN (4, 6, 9, 11) THEN 30 WHEN {month} <> 2 THEN 31 "
        f"WHEN {by_4} = 0 AND ({by_100} > 0 OR {by_400} = 0) THEN 29 ELSE 28 END"
    )
    return (
        f"{year} > 0 AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {last_day} "
        f"AND {hour} < 24 AND {minute} < 60 AND {second} < 60 AND {_zone(text, sql)[1]} < 1440"
    )


_EPOCH = 719_468  # the days up to 1970
_DAY = 86_400  # seconds
_MONTH_STARTS = {(m + 2) % 12 + 1: (153 * m + 2) // 5 for m in range(12)}  # March is day 0


def _whole(dividend: str, divisor: int, sql: Dialect) -> str:
    return f"({dividend} - {sql.remainder.format(dividend, divisor)}) / {divisor}"


def read_date(column: Column, text: str, sql: Dialect) -> str:
    """The seconds that the `trimmed_text` of a date stands for."""
    month = _digits(text, sql, 6)
    year = f"({_digits(text, sql, 1, 4)} - CASE WHEN {month} <= 2 THEN 1 ELSE 0 END)"
    months = " ".join(f"WHEN {number} THEN {start}" for number, start in _MONTH_STARTS.items())
    days = (
        f"365 * {year} + {_whole(year, 4, sql)} - {_whole(year, 100, sql)} "
        f"+ {_whole(year, 400, sql)} + CASE {month} {months} END + {_digits(text, sql, 9)} - 1"
    )
    hour, minute, second = _clock(text, sql)
    sign, offset = _zone(text, sql)
    seconds = (
        f"{_DAY} * ({days}) + 3600 * {hour} + 60 * {minute} + {second} "
        f"+ CASE {sign} WHEN '+' THEN -60 * {offset} WHEN '-' THEN 60 * {offset} ELSE 0 END"
    )
    valid = (  # a CASE within a CASE, as only that fixes the order of the tests
        f"CASE WHEN {_shaped_like_a_date(text, sql)} "
        f"THEN CASE WHEN {_is_a_real_date(text, sql)} THEN 1 END END = 1"
    )
    found = sql.to_integer.format(seconds)
    return f"CASE WHEN {valid} THEN {found} ELSE {_unreadable(column, text, sql)} END"


def read_ticks(column: Column, text: str, sql: Dialect) -> str:
    """The microseconds since 1970 that the `trimmed_text` of a date stands for."""
    part = sql.substring.format
    zone = sql.trim_start.format(rest := part(text, 21, 40), _DIGITS)
    fraction = sql.concatenate.format(part(rest, 1, f"LENGTH({rest}) - LENGTH({zone})"), "'000000'")
    micro = f"CASE {part(text, 20, 1)} WHEN '.' THEN {_digits(fraction, sql, 1, 6)} ELSE 0 END"
    return f"({read_date(column, text, sql)} - {_EPOCH * _DAY}) * {sql.double(1e6)} + {micro}"


def date_value(seconds: str, kind: str, sql: Dialect = PORTABLE) -> str:
    """From the `read_cell` of a date: its weekday, hour or month; else its days since 1970."""
    days, remainder = sql.to_integer.format(_whole(seconds, _DAY, sql)), sql.remainder.format
    if kind == "weekday":
        return remainder(f"({days} + 2)", 7)
    if kind == "hour":
        return _whole(f"({remainder(seconds, _DAY)})", 3600, sql)
    if kind == "month":
        of_400_years = remainder(days, 146_097)
        of_4_years = remainder(remainder(of_400_years, 36_524), 1_461)
        starts, day = reversed(_MONTH_STARTS.items()), remainder(of_4_years, 365)
        months = " ".join(f"WHEN {day} >= {start} THEN {month}" for month, start in starts)
        return f"CASE WHEN {of_400_years} = 146096 OR {of_4_years} = 1460 THEN 2 {months} END"
    return f"({seconds} - {_EPOCH * _DAY}) / {sql.double(_DAY)}"


def read_cell(column: Column, sql: Dialect = PORTABLE) -> str:
    """SQL that reads `column` from the table `t`, joined with the `blanks`."""
    if column.kind == "date":
        return read_date(column, trimmed_text(column, sql), sql)
    return _level(column, sql) if column.kind == "category" else _amount(column, sql)
