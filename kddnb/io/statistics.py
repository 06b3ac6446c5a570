"""The files of SAS, SPSS and Stata, read whole by pyreadstat.

A value that has a label is read as that label, and one that the file declares missing is missing.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from kddnb.io.header import Layout, Options, match_names
from kddnb.io.sources import Source, naming_damage, require
from kddnb.io.spelling import tidy

_SIGNATURES = {
    "read_sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
    "read_sav": rb"\$FL[23]",
    "read_dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
}


def statistics_reader(start: bytes) -> str | None:
    """The name of pyreadstat's function for a file with this `start`, if it has one."""
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, start)), None)


class Statistics(Source):
    """A file of a statistics package."""

    unit = "row"
    heeds = ("encoding",)

    def __init__(self, path: Path, reader: str, options: Options) -> None:
        super().__init__(path, options)
        library = require("pyreadstat", "stats")
        with naming_damage(path, (library.ReadstatError, library.PyreadstatError, UnicodeError)):
            frame, notes = getattr(library, reader)(path, encoding=options.encoding)
        frame = library.set_value_labels(frame, notes, formats_as_category=False)
        names = match_names([tidy(name) for name in frame], options.expected, path)
        self._frame = frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1))
        self.layout = Layout(names, start=1, header=names)

    def frames(self, names: list[str], text: Collection[str]) -> Iterator[pd.DataFrame]:
        """The columns `names`, indexed by row."""
        if len(self._frame):
            yield self._frame[names]
