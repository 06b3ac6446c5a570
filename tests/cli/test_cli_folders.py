"""`kddnb fit --scheduler` reads a folder's files as one table, on a cluster in this process."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from commands import customers, figure, refusal, run

from kddnb import load

MAY = customers(900).assign(month=np.repeat([1, 2, 3], 300), family=np.arange(900) % 200)
FIT = "fit may --target churn --id id"


@pytest.fixture(autouse=True)
def folder(tmp_path):
    with chdir(tmp_path):
        Path("may").mkdir()
        ordered = MAY.sort_values("churn")
        for k, rows in enumerate([ordered[:0], ordered[:200], ordered[200:]]):
            rows.to_parquet(f"may/{k}.parquet", index=False)
        yield


@pytest.mark.parametrize(
    ("flags", "held"),
    [
        ("--drop month,family --report r.html --top 10", "rows,"),
        ("--time month --sampling-weight family --preset card", "298 later rows"),  # 2 weigh 0
        ("--group family --categorical month --monotone bill=1", "rows of unseen groups"),
    ],
)
def test_the_model_is_that_of_a_fit_in_memory(flags, held):
    there = run(f"{FIT} {flags} --model there.json --scheduler")
    here = run(f"{FIT} {flags} --model here.json")
    scores = [load(name).predict_proba(MAY) for name in ("there.json", "here.json")]
    assert np.allclose(*scores, atol=1e-9)
    assert there.stdout.split("Held out")[0] == here.stdout.split("Held out")[0]
    assert held in there.stdout and figure(there, "Held-out AUC:") > 0.8
    assert run("score there.json may --out -").stdout.startswith(
        "id,points,score" if "card" in flags else "id,score"
    )


def test_files_that_disagree_are_read_as_one_table():
    late = MAY[:100].assign(churn=MAY.churn.str.upper().mask(MAY.index < 10), family="007")
    late.to_parquet("may/3.parquet", index=False)
    said = run(f"{FIT} --model m.json --scheduler").stdout
    assert "Rows: 990" in said and "left out: 10" in said
    assert load("m.json").classes_.tolist() == ["No", "Yes"]


def test_a_folder_that_would_fill_the_memory_takes_a_cluster_unasked(monkeypatch):
    monkeypatch.setattr("kddnb.deploy.folders._n_rows", lambda file: 10**12 * (file.name > "1"))
    assert "fitted as with --scheduler" in run(f"{FIT} --model m.json").stderr


def test_mistakes_are_named():
    MAY.to_csv("may.csv")
    assert "folder of Parquet files" in refusal("fit may.csv --target churn --model m --scheduler")
    assert "cannot go with" in refusal(
        f"{FIT} --by family --time joined --delay 0 --model m --scheduler"
    )
    assert "is continuous" in refusal("fit may --target bill --model m --scheduler")
    MAY.drop(columns="bill").to_parquet("may/3.parquet")
    assert "3.parquet has no column 'bill'" in refusal(f"{FIT} --model m --scheduler")
    Path("may/3.parquet").write_bytes(b"PAR1 cut short")
    assert "3.parquet" in refusal(f"{FIT} --model m --scheduler") and not Path("m").exists()
