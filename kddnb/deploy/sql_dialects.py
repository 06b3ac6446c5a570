"""The few parts of a query that differ between databases. A new dialect is one entry of `DIALECTS`.

Translating one query would not do, since the same words act differently: CAST('10-20' AS DOUBLE) is
10 in SQLite and MySQL, and an error in DuckDB. Names and levels reach a query only through
`Dialect.name` and `Dialect.text`, which spell a backslash or a carriage return so that no setting
or editor changes it. Text is compared byte for byte, whatever its column's collation.

SQL cannot raise an error, so `refusal` does something impossible with the message. PostgreSQL
checks types even in a branch that is never taken, so every cell goes through text there. MySQL only
warns of a bad cast, so its refusal is an overflow; and MariaDB spells a table of constants
differently, so that dialect does without.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}


def _doubled(text: str, opening: str = "'", closing: str = "'") -> str:
    return opening + text.replace(closing, 2 * closing) + closing


def _backslashed(text: str, mark: str = "'") -> str:
    escaped = text.translate(str.maketrans(_ESCAPES | {mark: "\\" + mark}))
    return mark + escaped.replace("${", "\\u0024{") + mark  # Spark would fill in a ${variable}


def _postgres_text(text: str) -> str:
    escaped = text.translate(str.maketrans(_ESCAPES))
    return _doubled(text) if escaped == text else _doubled(escaped, "E'")


def _mysql_text(text: str) -> str:
    if "\\" in text or "\r" in text:
        return f"_utf8mb4 X'{text.encode().hex()}'"
    return _doubled(text, "'" if text.isascii() else "_utf8mb4'")


def _spark_name(name: str) -> str:
    """Spark fills in a ${variable} once, with nothing if it is unset, and names have no escapes."""
    return _doubled(name, "`", "`").replace("${", "$${kddnb.unset}{")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot spell {text!r}, as it holds a NUL character.")
    return text


def sql_number(number: float, digits: int | None = None) -> str:
    """A double, to some `digits` or else in full. DuckDB would take `0.1` for a decimal."""
    text = repr(float(number)) if digits is None else f"{number:.{digits}g}"
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


_FINITE = (
    "WHEN typeof({0}) IN ('integer', 'real', 'INTEGER', 'BIGINT', 'FLOAT', 'DOUBLE') THEN "
    f"CASE WHEN ABS(CAST({{0}} AS DOUBLE)) <= {sys.float_info.max} THEN CAST({{0}} AS DOUBLE) END"
)
_NO_LIMIT = f" LIMIT {10**18} OFFSET 0"


@dataclass(frozen=True)
class Dialect:
    """How one database spells the parts of a query."""

    quote_name: Callable[[str], str] = partial(_doubled, opening='"', closing='"')
    quote_text: Callable[[str], str] = _doubled
    ignores_case: bool = True  # of names, even in quotes
    # Some versions of SQLite read one short decimal in a few thousand as the double beside it.
    digits: int | None = 17
    constant: str = "{0}"  # makes a written number a double
    typed: str = f"CASE {_FINITE} END"
    to_text: str = 'CAST({0} AS TEXT) COLLATE "binary"'
    # For dates, where `to_text` would follow a setting such as the session's time zone. It may ask
    # the catalogue about the column {1} of the `source`.
    to_iso: str | None = None
    source: tuple[str, ...] = ()  # the parts of the table's name
    to_double: str = "CAST({0} AS DOUBLE)"
    to_integer: str = "CAST({0} AS BIGINT)"
    rounded: str = "ROUND({0})"
    trim: str = "TRIM({0}, trimmed.blanks)"
    trim_start: str = "LTRIM({0}, '{1}')"
    substring: str = "SUBSTR({0}, {1}, {2})"
    concatenate: str = "{0} || {1}"
    matches: str | None = None  # a regular expression
    remainder: str = "{0} % {1}"
    refusal: str = f"ABS(CAST({{0}} AS BIGINT) - {2**63 - 1} - 1)"
    has_exp: bool = False
    values: str | None = "VALUES {0}"  # a table of constants, with the column names {1}
    fence: str = _NO_LIMIT  # keeps a step from being pasted into the next
    sorts: Literal["always", "after joins", "never"] = "always"  # back into the table's order
    nests: bool = True  # whether a subquery may start with WITH
    max_length: int = sys.maxsize  # of a query, in bytes

    def name(self, name: str) -> str:
        """The name of a table or column."""
        if not name:
            raise ValueError("SQL cannot refer to a table or column whose name is empty.")
        return self.quote_name(_without_nul(name))

    def text(self, text: str) -> str:
        """A string."""
        return self.quote_text(_without_nul(text))

    def iso(self, cell: str, name: str) -> str:
        """The `cell` of the column `name` as text, with any moment in UTC."""
        *schema, table = map(self.text, self.source or [""])
        place = {"schema": schema[-1] if schema else "DATABASE()", "table": table}
        return (self.to_iso or self.to_text).format(cell, self.text(name), **place)

    def exact(self, number: float) -> str:
        """A number that cells are compared with."""
        return sql_number(number, self.digits)

    def double(self, number: float) -> str:
        """A number to calculate with."""
        return self.constant.format(sql_number(number, 12))


PORTABLE = Dialect()


_MODERN = Dialect(digits=None, has_exp=True, remainder="MOD({0}, {1})")

_DUCKDB = replace(
    _MODERN,
    typed=f"CASE {_FINITE} "
    "WHEN typeof({0}) = 'INTERVAL' THEN epoch({0}::TEXT::INTERVAL) / 86400 "
    "WHEN typeof({0}) = 'TIME' THEN epoch({0}::TEXT::TIME) / 3600 END",
    to_iso="CASE WHEN typeof({0}) = 'TIMESTAMP WITH TIME ZONE' "
    "THEN make_timestamp(epoch_us({0}::TEXT::TIMESTAMPTZ))::TEXT "
    'ELSE {0}::TEXT END COLLATE "binary"',
    matches="regexp_matches({0}, '{1}')",
)

_POSTGRES = replace(
    _MODERN,
    quote_text=_postgres_text,
    ignores_case=False,
    constant="{0}::float8",
    typed="NULLIF(NULLIF(NULLIF(CASE "
    "WHEN pg_typeof({0}) = ANY('{{int2,int4,int8,float8,numeric}}'::_regtype) "
    "THEN {0}::text::float8 ELSE CASE pg_typeof({0}) "
    "WHEN 'float4'::regtype THEN {0}::text::float4::float8 "
    "WHEN 'money'::regtype THEN {0}::text::money::numeric::float8 "
    "WHEN 'interval'::regtype THEN date_part('epoch', {0}::text::interval) / 86400 "
    "WHEN 'time'::regtype THEN date_part('epoch', {0}::text::time) / 3600 "
    "END END, 'NaN'), 'Infinity'), '-Infinity')",
    to_text='{0}::text COLLATE "C"',
    to_iso="(CASE WHEN pg_typeof({0}) = 'timestamptz'::regtype "
    "THEN to_json((to_json({0}) #>> '{{}}')::timestamptz AT TIME ZONE 'UTC') "
    """ELSE to_json({0}) END #>> '{{}}') COLLATE "C\"""",
    to_double="{0}::float8",
    trim="BTRIM({0}, trimmed.blanks)",
    matches="{0} ~ '{1}'",
    refusal="CAST({0} AS BIGINT)",
    fence=" OFFSET 0",
    sorts="after joins",
)

_MYSQL = replace(
    _MODERN,
    quote_name=partial(_doubled, opening="`", closing="`"),
    quote_text=_mysql_text,
    typed="CASE WHEN CHARSET({0}) = 'binary' AND (HEX({0}) IN ('0', '1') "  # as BIT(1) has
    "OR CONVERT({0} USING latin1) REGEXP '^-?[0-9]+([.][0-9]+)?(e-?[0-9]+)?$') THEN {0} + 0e0 END",
    to_text="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_bin",
    to_iso="CONVERT(IF(EXISTS(SELECT 1 FROM information_schema.COLUMNS "
    "WHERE TABLE_SCHEMA = {schema} AND TABLE_NAME = {table} AND COLUMN_NAME = {1} "
    "AND DATA_TYPE = 'timestamp'), "
    "CONVERT(TIMESTAMP('1970-01-01') + INTERVAL FLOOR(UNIX_TIMESTAMP({0})) SECOND USING utf8mb4), "
    "CONVERT({0} USING utf8mb4)) USING utf8mb4) COLLATE utf8mb4_bin",
    to_integer="CAST({0} AS SIGNED)",
    trim="REGEXP_REPLACE({0}, '^[[:space:]]+|[[:space:]]+$', '')",
    trim_start="REGEXP_REPLACE({0}, '^[{1}]+', '')",
    concatenate="CONCAT({0}, {1})",
    matches="{0} REGEXP '{1}'",
    refusal="EXP(1000 + LENGTH({0}))",
    values=None,
    sorts="never",
)


_WAREHOUSE = replace(
    _MODERN,
    quote_text=_backslashed,
    typed="NULL",
    refusal="CAST({0} AS BIGINT)",
    values="SELECT * FROM (VALUES {0}) AS listed({1})",
    fence="",
    sorts="never",
    nests=False,
)

_BIGQUERY = replace(
    _WAREHOUSE,
    quote_name=partial(_backslashed, mark="`"),
    to_text="COLLATE(CAST({0} AS STRING), '')",
    to_double="CAST({0} AS FLOAT64)",
    to_integer="CAST({0} AS INT64)",
    matches="REGEXP_CONTAINS({0}, '{1}')",
    refusal="ERROR({0})",
    max_length=1_024_000,
    values=None,
)

_SNOWFLAKE = replace(
    _WAREHOUSE,
    ignores_case=False,
    constant="{0}::DOUBLE",
    typed="NULLIF(NULLIF(NULLIF(AS_DOUBLE(TO_VARIANT({0})), 'NaN'), 'inf'), '-inf')",
    to_text="COLLATE(CAST({0} AS VARCHAR), '')",
    matches="REGEXP_INSTR({0}, '{1}') > 0",
)

_SPARK = replace(
    _WAREHOUSE,
    quote_name=_spark_name,
    to_text="CAST({0} AS STRING)",
    to_iso="CASE WHEN typeof({0}) = 'timestamp' THEN CAST(TIMESTAMP_NTZ '1970-01-01 00:00:00' "
    "+ make_dt_interval(0, 0, 0, unix_seconds(CAST({0} AS TIMESTAMP))) AS STRING) "
    "ELSE CAST({0} AS STRING) END",
    trim="BTRIM({0}, trimmed.blanks)",
    trim_start="TRIM(LEADING '{1}' FROM {0})",
    matches="{0} RLIKE '{1}'",
    refusal="raise_error({0})",
)

_SQL_SERVER = replace(
    _WAREHOUSE,
    quote_name=partial(_doubled, opening="[", closing="]"),
    quote_text=partial(_doubled, opening="N'"),
    to_text="CONVERT(NVARCHAR(4000), {0}, 126) COLLATE Latin1_General_100_BIN2",
    to_double="CAST({0} AS FLOAT)",
    rounded="ROUND({0}, 0)",
    trim="TRIM(trimmed.blanks FROM {0})",
    substring="SUBSTRING({0}, {1}, {2})",
    concatenate="CONCAT({0}, {1})",
    remainder="{0} % {1}",
)


DIALECTS = {
    "sqlite": PORTABLE,
    "duckdb": _DUCKDB,
    "postgres": _POSTGRES,
    "mysql": _MYSQL,
    "bigquery": _BIGQUERY,
    "snowflake": _SNOWFLAKE,
    "spark": _SPARK,
    "tsql": _SQL_SERVER,
}
_ALSO = {"postgresql": "postgres", "mariadb": "mysql", "sqlserver": "tsql", "mssql": "tsql"}


def find_dialect(name: str | None) -> Dialect:
    """The dialect of that name. None is what both SQLite and DuckDB run."""
    if name is None:
        return PORTABLE
    plain = str(name).lower().replace(" ", "")
    if (found := DIALECTS.get(_ALSO.get(plain, plain))) is None:
        raise ValueError(f"`dialect=` must be one of {', '.join(DIALECTS)}, not {name!r}.")
    return found
