"""The UCSD reproduction, end to end on made-up files in the contest's layout."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from kddnb.datasets.contests import load_ucsd09
from kddnb.datasets.made_up import make_transactions
from kddnb.io.reading import read_table
from kddnb.metrics.auc import auc
from kddnb.papers import ucsd

COMMITTED = Path(__file__).parents[2] / "nbs" / "results"


def contest_table(task, seed):
    made = make_transactions(1_500, seed)
    table = made.data[["hour", "state", "field1", "flag2"]]
    if task == 2:
        address = "u" + (made.groups // 2).astype(str) + "@" + made.data.domain
        table = table.assign(custAttr1=made.groups, custAttr2=address)
    risky = (made.data.hour < 6) | (made.data.flag2 == 1)
    return table, (risky & (made.groups % 2 == 0)).astype(int)


def test_every_file_is_written_and_lines_up(tmp_path, monkeypatch):
    for task in (1, 2):
        stem = tmp_path / f"DataminingContest2009.Task{task}"
        table, labels = contest_table(task, seed=0)
        table.to_csv(f"{stem}.Train.Inputs", index=False)
        labels.to_csv(f"{stem}.Train.Targets", index=False, header=False)
    unlabelled, hidden = contest_table(2, seed=1)
    unlabelled.to_csv(f"{stem}.Test.Inputs", index=False)  # task 1 has none
    thin = [s for s in ucsd.GRID if s.size in (0, 10) and s.variant[:1] not in ("2", "3", "4")]
    monkeypatch.setattr(ucsd, "GRID", thin)
    monkeypatch.setattr(ucsd, "judge", partial(ucsd.judge, n_resamples=20))
    monkeypatch.setattr(ucsd, "compare_settings", partial(ucsd.compare_settings, n_resamples=20))
    monkeypatch.setattr(ucsd, "rbf_seeds", partial(ucsd.rbf_seeds, n_seeds=1))

    out = tmp_path / "new" / "out"
    returned = ucsd.reproduce(tmp_path, out, n_jobs=1, verbose=False)

    results = pd.read_csv(out / "results.csv")
    assert list(results) == ["table", "row", "column", "ours", "paper"]
    assert results.table.value_counts().to_dict() == {1: 10, 2: 20}
    assert np.allclose(results.ours, returned.ours, equal_nan=True)
    ours = results.set_index(["row", "column"]).ours
    assert ours["Hard", "Train positive"] == labels.sum() and np.isnan(ours["Easy", "Test"])
    assert 80 < ours["Ensemble", "Easy AUC"] <= 100
    linked = pd.read_csv(out / "ucsd_models.csv", index_col=["study", "model", "metric"]).estimate
    assert ours["LR", "Hard lift"] == linked["hard, linked", "LR", "lift"]
    assert auc(hidden, np.loadtxt(out / "task2_scores.txt")) > 0.8
    assert not (out / "task1_scores.txt").exists() and len(list(out.glob("*.png"))) == 4

    tenths = pd.read_csv(out / "ucsd_tenths.csv").query("study == 'hard'")
    assert tenths.query("model == 'RBF'").tenth.tolist() == list(range(10))
    first = tenths.query("tenth == 0").set_index("model").auc
    assert "AdaBoost" not in first  # the paper boosted on a twentieth only
    assert first["Ensemble"] >= first[["SVM", "RBF, blind", "AdaBoost, 1/20", "LR"]].max()

    splits = pd.read_csv(out / "ucsd_splits.csv").query("model == 'LR'").set_index("how")
    assert list(splits.index) == ["linked group", "customer", "row", "customer number"]
    assert splits.lift["linked group"] == ours["LR", "Hard lift"]  # it has no setting to choose
    caught = splits.ring_share * splits.caught_in_rings
    caught += (1 - splits.ring_share) * splits.caught_elsewhere
    assert np.allclose(5 * caught, splits.lift, atol=0.1)

    pairs = pd.read_csv(out / "ucsd_pairs.csv", index_col=["study", "first", "second"]).estimate
    fixed = pd.read_csv(out / "ucsd_splits.csv", index_col=["how", "model"]).auc["linked group"]
    gain = pairs["hard, linked", "LR", "SVM, C = 1000"]
    assert np.isclose(gain, fixed["LR"] - fixed["SVM"], atol=1e-5)

    def headers(folder):
        return {path.name: list(pd.read_csv(path)) for path in folder.glob("ucsd_*.csv")}

    assert headers(out) == headers(COMMITTED)


def test_the_hard_test_file_has_new_customers_and_some_old_addresses(real_data):
    def read(part):
        return read_table(next((real_data / "ucsd09").glob(f"*Task2.{part}.Inputs*")))

    train, test = read("Train"), read("Test")
    frauds = train[load_ucsd09("hard", real_data).target == 1]
    assert (test.custAttr1 > train.custAttr1.max()).mean() > 0.999
    assert test.custAttr2.isin(frauds.custAttr2).sum() == 516
