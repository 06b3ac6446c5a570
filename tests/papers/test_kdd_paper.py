from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kddnb.data.folds import inner_folds
from kddnb.datasets.made_up import make_customers
from kddnb.ensemble.stacking import StackedLMTClassifier
from kddnb.features.imputation import MVRImputer
from kddnb.metrics.auc import auc
from kddnb.models.lmt import LogisticModelTreeClassifier
from kddnb.models.mlp import AveragedMLPClassifier
from kddnb.papers import kdd_protocol
from kddnb.papers.kdd import reproduce
from kddnb.papers.kdd_experiments import (
    REPEATED,
    TASKS,
    Experiment,
    experiments,
    feature_sets,
    impute,
    learn_extras,
    run_experiment,
    run_fold,
)
from kddnb.papers.kdd_protocol import QUICK, Job, Runner, run_protocol, splits
from kddnb.papers.kdd_tables import paired_interval


def write_contest(folder, X, outcome):
    X.to_csv(folder / "orange_small_train.data", sep="\t", index=False)
    for task in TASKS:
        labels = np.where(outcome == task, 1, -1)
        np.savetxt(folder / f"orange_small_train_{task}.labels", labels, "%d")


@pytest.fixture
def jobs_run(monkeypatch):
    """The names of the jobs that are computed. The one called `stop_at` is interrupted."""

    class Log(list):
        stop_at = None

    log = Log()
    work = kdd_protocol._work

    def logged(name, job):
        if name == log.stop_at:
            raise KeyboardInterrupt
        log.append(name)
        return work(name, job)

    monkeypatch.setattr(kdd_protocol, "_work", logged)
    return log


def test_a_run_resumes_and_reruns_only_what_changed(tmp_path, jobs_run, capsys, monkeypatch):
    customers = make_customers(1_500)
    out = tmp_path / "new" / "out"
    write_contest(tmp_path, customers.data, customers.outcome)

    def run(settings=QUICK):
        jobs_run.clear()
        return reproduce(tmp_path, out, 1, settings=settings)

    jobs_run.stop_at = ("fold 2", "MLP on X_O")
    with pytest.raises(KeyboardInterrupt):
        run()
    assert not (out / "results.csv").exists()
    before = {name for name in jobs_run if isinstance(name, tuple)}
    jobs_run.stop_at = None
    results = run()
    assert len(before) > 30 and not before & set(jobs_run) and "116/116" in capsys.readouterr().err
    assert list(results) == ["table", "row", "column", "ours", "paper"]
    assert len(results.drop_duplicates(["table", "row", "column"])) == 80
    assert results["ours"].between(0.3, 1).all() and len(list(out.glob("*.png"))) == 6
    pd.testing.assert_frame_equal(pd.read_csv(out / "results.csv"), results)
    central = pd.read_csv(out / "kdd_central.csv")
    assert len(central) == 3 * 4 * 3  # two folds and their mean, three tasks and theirs, 3 pairs
    overall = central.query("split == 'all folds'")
    assert overall["difference"].between(overall["low"], overall["high"]).all()

    monkeypatch.setattr("kddnb.papers.kdd.kdd_figures", lambda found: {})  # drawn once is enough
    weights = 1 + 5 * (customers.outcome == "none") * (customers.data.bill > 50)
    np.savetxt(tmp_path / "orange_small_train.weights", weights, "%d")
    assert not run().equals(results) and jobs_run == []  # weights reach the metric, and no fit

    run(replace(QUICK, lmt_iter=2))
    fitted = [name[1] for name in jobs_run if isinstance(name, tuple)]
    assert fitted and all("LMT" in name for name in fitted)

    write_contest(tmp_path, customers.data.replace({"tenure": {72: 73}}), customers.outcome)
    jobs_run.stop_at = "fold 1"
    with pytest.raises(KeyboardInterrupt):  # other data starts from the beginning
        run()
    assert jobs_run == []


def test_workers_fill_the_cache_and_a_damaged_entry_is_made_again(tmp_path):
    jobs = {n: Job(n, pow, (n, 2)) for n in range(5)}
    assert list(Runner(tmp_path, 2).run("squares", jobs).values()) == [0, 1, 4, 9, 16]
    next(tmp_path.iterdir()).write_bytes(b"\x80")
    assert list(Runner(tmp_path).run("squares", jobs).values()) == [0, 1, 4, 9, 16]
    assert len(list(tmp_path.iterdir())) == 5


def test_shuffled_labels_give_a_half_where_a_leak_would_show():
    rng = np.random.default_rng(0)
    customers = make_customers(1_200)
    noise = pd.DataFrame(rng.integers(0, 12, (1_200, 30))).add_prefix("noise ")
    y = rng.permutation(np.repeat([*TASKS, "none"], 300))
    X = customers.data.join(noise)
    found = run_protocol(X, y, settings=replace(QUICK, n_repeats=2))
    means = found["scores"].groupby("experiment")[TASKS].mean().mean(axis=1)
    assert len(means) == 55 and means.between(0.45, 0.55).all()  # 3.5 standard errors
    assert means.mean() < 0.52  # one-sided: a leak raises it, and the experiments share their luck
    repeats = found["repeats"].groupby("repeat")
    assert repeats.size().tolist() == [2 * len(REPEATED)] * 2
    assert repeats[TASKS].mean().mean(axis=1).max() < 0.53
    assert found["central"]["split"].nunique() == 4 + 1

    imputed, _ = impute(X, y[:900])
    peeking = learn_extras(pd.concat([X, X[:1]], ignore_index=True), imputed, y, 8, 25, 20)
    common = feature_sets(X, imputed, peeking)["common"][:1_200]
    tree = Experiment(LogisticModelTreeClassifier(max_depth=0), "common")
    leaked = run_experiment(tree, common, y[:900])["test"]
    assert np.mean([auc(y[900:] == task, leaked[:, k]) for k, task in enumerate(TASKS)]) > 0.55


def test_the_holdout_is_in_no_fold_and_each_other_row_is_tested_once():
    found = splits(make_customers(5_000).outcome.to_numpy())
    rest, holdout = found.pop("holdout")
    assert len(holdout) == 1_000 and sorted([*rest, *holdout]) == list(range(5_000))
    assert sorted(np.concatenate([test for _, test in found.values()])) == sorted(rest)
    assert all(sorted([*train, *test]) == sorted(rest) for train, test in found.values())


def test_each_repeat_tests_the_same_rows_in_new_folds():
    y = make_customers(5_000).outcome.to_numpy()
    once, found = splits(y), splits(y, n_repeats=3)
    assert all(np.array_equal(found[name][1], test) for name, (_, test) in once.items())
    rest, _ = found.pop("holdout")
    tests = [test for _, test in found.values()]
    assert len({frozenset(test) for test in tests}) == 15
    for start in (0, 5, 10):
        assert sorted(np.concatenate(tests[start : start + 5])) == sorted(rest)


def test_a_later_fold_is_run_as_the_first_ones_are():
    customers = make_customers(1_500)
    X, y = customers.data, customers.outcome.to_numpy(str)
    fold = kdd_protocol._prepare(X, y, QUICK, Runner())["fold 1"]
    plan = experiments(AveragedMLPClassifier(), QUICK.lmt_iter, QUICK.n_selected)
    plan = {name: plan[name] for name in REPEATED if name.startswith(("stumps", "LMT AUC on"))}
    found = run_fold(plan, fold.sets["original"], fold.y, QUICK.n_binary, QUICK.min_support)
    for name, one in plan.items():
        expected = run_experiment(one, fold.sets[one.features], fold.y)
        assert np.array_equal(found[name]["test"], expected["test"])


def test_the_corrected_interval_keeps_its_promise_where_the_plain_one_does_not():
    # Two learners estimate a mean, each from its own noise, so neither is truly better.
    rng = np.random.default_rng(0)
    plain, corrected = [], []
    for _ in range(300):
        noise = rng.normal(size=(100, 2))
        gains = []
        for _ in range(5):
            for test in rng.permutation(100).reshape(5, 20):
                estimates = np.delete(noise, test, axis=0).mean(axis=0)
                gains.append(((noise[test] - estimates) ** 2).mean(axis=0) @ [1, -1])
        gain, margin = paired_interval(pd.Series(gains), n_folds=5)
        corrected.append(abs(gain) < margin)
        plain.append(abs(gain) < 2.064 * np.std(gains, ddof=1) / 5)
    assert np.mean(corrected) > 0.92 and np.mean(plain) < 0.75


def test_the_tree_on_x_s_is_the_stacked_classifier():
    customers = make_customers(2_500)
    X = customers.data.drop(columns="complaints")
    y = customers.outcome.to_numpy()[:2_000]
    imputed = MVRImputer("mean").fit(X[:2_000]).transform(X)
    sets = feature_sets(X, imputed, learn_extras(X, imputed, y, 4))
    tree = LogisticModelTreeClassifier(n_iter=10, prune="error")
    ours = run_experiment(Experiment(tree, "X_S"), sets["X_S"], y)["test"]
    folds = inner_folds(5, np.unique(y, return_inverse=True)[1])
    stack = StackedLMTClassifier(tree=tree, cv=folds).fit(sets["X_M"][:2_000], y)
    assert ours == pytest.approx(stack.predict_proba(sets["X_M"][2_000:])[:, [0, 1, 3]], abs=1e-3)
