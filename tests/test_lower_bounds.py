"""The oldest versions that we admit are above the bugs that would reach our results."""

from configparser import ConfigParser
from pathlib import Path

import pytest
from packaging.requirements import Requirement


@pytest.mark.parametrize(
    "package, last_bad, first_good",
    [("pandas", "2.3.3", "3.0.0"), ("scikit-learn", "1.7.2", "1.8.0")],
)
def test_a_release_with_a_known_bug_is_not_admitted(package, last_bad, first_good):
    settings = ConfigParser()
    settings.read(Path(__file__).parents[1] / "settings.ini", encoding="utf-8")
    lines = settings["install"]["requirements"].strip().splitlines()
    admitted = {line.name: line.specifier for line in map(Requirement, lines)}[package]
    assert last_bad not in admitted and first_good in admitted
