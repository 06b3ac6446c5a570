"""Run `kddnb` in this process, on small made-up tables."""

import shlex

import numpy as np
import pandas as pd
from click.testing import CliRunner

from kddnb.cli.main import main


def customers(n_rows=300, seed=0):
    """A table in which the bill, the country NA and a late joining date all raise churn."""
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 700, n_rows)
    table = pd.DataFrame(
        {
            "id": [f"{row:06}" for row in range(n_rows)],
            "joined": pd.Timestamp("2008-01-01") + pd.to_timedelta(days, "D"),
            "bill": (3_000 * rng.random(n_rows)).round(2),
            "country": rng.choice(["NA", "None", "US", "Côte d'Ivoire"], n_rows),
        }
    )
    log_odds = table.bill / 600 + 2 * (table.country == "NA") + days / 150 - 6.5
    churn = np.where(rng.logistic(size=n_rows) < log_odds, "Yes", "No")
    return table.assign(bill=table.bill.mask(rng.random(n_rows) < 0.1), churn=churn)


OLD_SCORES = "id,score,rank,decile\n000001,0.5,1,1\n"


def _invoke(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def run(line):
    """The result of a command that must succeed."""
    result = _invoke(line)
    assert result.exit_code == 0, result.output
    return result


def refusal(line):
    """The one-line error of a command that must fail."""
    result = _invoke(line)
    *before, error = result.stderr.splitlines()
    assert result.exit_code in (1, 2) and error.startswith("Error: "), result.output
    assert not any(line.startswith("Error") for line in before)
    return error


def read_scores(path="scores.csv"):
    return pd.read_csv(path, dtype={"id": str}, keep_default_na=False, converters={"score": float})


def figure(result, name):
    """The number that follows `name` in a command's output."""
    return float(result.stdout.split(name)[1].split()[0])
