"""An output replaces only an earlier one of its kind, and a killed run leaves no data behind."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from commands import customers, refusal, run

from kddnb import load, write_report

COMMANDS = {
    "scores": "score m.json t.csv --out",
    "query": "export m.json --sql --out",
    "card": "export m.json --card --out",
    "report": "evaluate t.csv --model m.json --report",
}
OTHERS = {
    "optout.csv": "id\n000001\n000002\n",
    "credit.csv": "id,score\n1,710\n2,640\n",
    "shares.csv": "id,score\n1,0.5\n2,0.25\n",
    "called.csv": "id,score,rank,decile,called\n1,0.1234567890123,1,1,yes\n",
    "mine.sql": "SELECT * FROM customers\n",
    "page.html": "<!doctype html><p>My page",
    "notes.txt": "Call Ann.",
}


@pytest.fixture(autouse=True)
def fitted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers().to_csv("t.csv", index=False)
    run("fit t.csv --target churn --id id --preset card --model m.json")


@pytest.mark.parametrize("kind", COMMANDS)
def test_no_other_file_is_replaced(kind):
    with closing(sqlite3.connect("crm.db")) as database:
        customers().to_sql("customers", database)
    for name, text in OTHERS.items():
        Path(name).write_text(text)
    earlier = {"scores": "s.csv", "query": "q.sql", "card": "c.html", "report": "r.html"}
    for other, name in earlier.items():
        run(f"{COMMANDS[other]} {name}")
    run(f"{COMMANDS[kind]} {earlier.pop(kind)}")
    for name in ["crm.db", *OTHERS, *earlier.values()]:
        before = Path(name).read_bytes()
        assert "Will not write" in refusal(f"{COMMANDS[kind]} {name}")
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "score m.json t.csv --no-rank --out s.csv",
        "score m.json t.csv --top 1 --reasons 2 --direction up --keep bill --out s.csv.gz",
        "score m.json t.csv --no-rank --out s.parquet",
        *(f"export m.json --dialect {name} --out q.sql" for name in ("bigquery", "tsql", "mysql")),
        "export m.json --card --out card.csv",
        *(
            f"evaluate t.csv --target churn --id id --time joined --plot p.{e}"
            for e in ("png", "pdf")
        ),
    ],
)
def test_an_earlier_output_of_the_same_kind_is(line):
    assert run(line).stdout == run(line).stdout


def test_a_report_from_python_replaces_no_table():
    table = customers(seed=1)
    with pytest.raises(FileExistsError, match="other than a kddnb report"):
        write_report(load("m.json"), table, table.churn, "t.csv")


def test_a_killed_run_leaves_no_spill_and_the_next_clears_its_draft(tmp_path):
    (spill := tmp_path / "spill").mkdir()
    script = (
        "import time, pandas as pd\n"
        "from kddnb.io.writing import write_table\n"
        "from kddnb.deploy.ranking import ranked\n"
        "def pieces():\n"
        "    yield pd.DataFrame({'score': range(100_000)})\n"
        "    open('started', 'w')\n"
        "    time.sleep(600)\n"
        "write_table(ranked(pieces()), 's.csv')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(spill)}
    ) as slow:
        while not Path("started").exists() and slow.poll() is None:
            time.sleep(0.05)
        run("score m.json t.csv --out other.csv")
        living = list(tmp_path.glob(".kddnb-*"))
        slow.kill()
    assert len(living) == 1 and not list(spill.iterdir())
    run("score m.json t.csv --out s.csv")
    assert not list(tmp_path.glob(".kddnb-*"))
