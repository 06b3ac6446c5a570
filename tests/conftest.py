import os
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")
pytest.register_assert_rewrite("contracts")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real tables. Tests that ask for it are skipped where there is none."""
    folder = os.environ.get("KDDNB_DATA")
    if not folder:
        pytest.skip("needs the real tables: set KDDNB_DATA to their folder")
    return Path(folder)
