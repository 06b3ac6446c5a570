"""A fit on a Dask DataFrame matches the fit in memory, however its rows are spread."""

from itertools import permutations

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from kddnb import DataWarning, Ranker, auc, load, make_customers, make_transactions, save
from kddnb.additive.shaping import count_turns

MAY, JUNE = make_customers(16_000, 0), make_customers(20_000, 1)
TABLE = MAY.data.drop(columns=["survey_1", "survey_2", "survey_3"]).assign(churn=MAY.target)


@pytest.fixture(autouse=True)
def small_client(monkeypatch):
    """A client that can hold 2,000 rows of a class, and no cluster to start."""
    monkeypatch.setattr("kddnb.deploy.distributed_table.ENOUGH_ROWS", 2_000)
    with dask.config.set(scheduler="sync"):
        yield


def spread(*parts):
    return dd.from_delayed([dask.delayed(part) for part in parts], parts[-1][:0], verify_meta=False)


def by_label(table, n_partitions=4):
    return dd.from_pandas(table.sort_values("churn", ignore_index=True), npartitions=n_partitions)


def fit(table, preset="readable", sample_weight=None, **settings):
    return Ranker(preset, drop="churn", **settings).fit(table, table["churn"], sample_weight)


def judged(ranker):
    return auc(JUNE.target, ranker.rank(JUNE.data).score)


def test_a_table_that_the_client_can_hold_gets_the_very_model_of_a_fit_in_memory():
    few = TABLE[:1_500].astype({"complaints": "category"})
    parts = [few[few.churn == 0], few[:0], few[few.churn == 1]]
    parts = [
        part.assign(complaints=part.complaints.cat.remove_unused_categories()) for part in parts
    ]
    there, here = fit(spread(*parts)), fit(few)
    assert (there.predict_proba(JUNE.data) == here.predict_proba(JUNE.data)).all()
    assert there.model_.origin == here.model_.origin


@pytest.mark.parametrize("preset", ["readable", "accurate", "card"])
def test_sorted_by_label_it_ranks_like_a_fit_in_memory_and_is_calibrated(preset, tmp_path):
    ranker = fit(by_label(TABLE), preset)
    assert judged(ranker) > judged(fit(TABLE, preset)) - 0.006
    assert ranker.rank(JUNE.data).score.mean() == pytest.approx(MAY.target.mean(), abs=0.006)
    assert ranker.model_.profile.rows == ranker.segments_.rows.sum().round() == len(TABLE)
    explained = ranker.explain(JUNE.data[:5_000])
    assert np.allclose(explained.sum(axis=1), ranker.decision_function(JUNE.data[:5_000]))
    assert preset == "accurate" or explained.drop(columns="baseline").mean().abs().max() < 0.08
    assert ranker.drift(JUNE.data).problem.eq("").all()
    save(ranker, tmp_path / "m.json")
    assert load(tmp_path / "m.json").rank(JUNE.data).equals(ranker.rank(JUNE.data))
    if preset == "card":
        assert len(ranker.points()) <= 41 and (ranker.points().points % 1 == 0).all()
    if preset == "readable":
        curves = [
            effect.table[1:, 0].copy()
            for effect in ranker.model_.additive.effects
            if effect.shape[1] == 1
        ]
        assert max(map(count_turns, curves)) <= 8 and len(ranker.formula()) <= 1_000


def test_empty_partitions_and_levels_that_only_one_holds():
    abroad = TABLE[:60].assign(contract="roaming", churn=[1] * 50 + [0] * 10)
    ranker = fit(
        spread(TABLE[:0], TABLE[TABLE.churn == 0], TABLE[:0], abroad, TABLE[TABLE.churn == 1])
    )
    assert ranker.rank(JUNE.data[:500].assign(contract="roaming")).score.mean() > 0.4
    assert judged(ranker) > 0.78


def test_the_order_of_rows_within_partitions_changes_nothing_but_any_cell_changes_the_fingerprint():
    halves = TABLE[:5_000], TABLE[5_000:10_000]
    first, second = (fit(spread(*(half[::step] for half in halves)), "card") for step in (1, -1))
    assert first.points().equals(second.points())
    assert first.model_.origin == second.model_.origin
    changed = halves[1].assign(bill=halves[1].bill.mask(halves[1].index == 7_000, 1.0))
    assert fit(spread(halves[0], changed), "card").model_.origin != first.model_.origin


def test_the_order_of_the_columns_hardly_matters():
    names = ["town", "plan", "tenure"]
    found = [judged(fit(by_label(TABLE[[*order, "churn"]]))) for order in permutations(names)]
    assert np.ptp(found) < 0.02 and min(found) > 0.6


def test_a_level_does_not_learn_its_own_label():
    noise = np.random.default_rng(0).integers(0, 6_000, len(TABLE)).astype(str)
    ranker = fit(by_label(TABLE.assign(till=np.char.add("t", noise))))
    assert ranker.importances_["till"] < 0.03 and not any("an id" in w for w in ranker.warnings_)


@pytest.mark.parametrize("preset", ["readable", "accurate", "card"])
def test_directions_and_special_codes_hold(preset):
    table = TABLE[["tenure", "bill", "balance", "contract", "churn"]]
    settings = {"monotone": {"bill": 1, "tenure": -1, "balance": 1}, "special": {"balance": [-30]}}
    ranker = fit(by_label(table), preset, **settings)
    rows = JUNE.data[:60]
    for name, sign in settings["monotone"].items():
        steps = [value for value in range(-60, 160, 3) if value != -30]
        scores = ranker.decision_function(pd.concat([rows.assign(**{name: v}) for v in steps]))
        assert (sign * np.diff(scores.reshape(len(steps), -1), axis=0) >= -1e-12).all()
    assert ranker.importances_[["bill", "tenure"]].min() > 0.1


def test_weights_count_as_rows_and_a_partition_may_weigh_nothing():
    frame = spread(TABLE.assign(w=1 + 2.0 * TABLE.churn), TABLE[:3_000].assign(churn=1, w=0.0))
    ranker = Ranker(drop=["churn", "w"]).fit(frame, frame.churn, frame.w)
    share = 3 * TABLE.churn.sum() / (len(TABLE) + 2 * TABLE.churn.sum())
    mean = np.average(ranker.rank(JUNE.data).score, weights=1 + 2.0 * JUNE.target)
    assert mean == pytest.approx(share, abs=0.015)
    assert ranker.model_.profile.rows == len(TABLE)


def test_groups_that_span_partitions_are_not_memorised():
    shop, new = make_transactions(16_000, 0), make_transactions(20_000, 1)
    table = shop.data.assign(fraud=shop.target, who=shop.groups)
    frame = dd.from_pandas(table, npartitions=5)
    there = Ranker(drop=["fraud", "who"]).fit(frame, frame.fraud, groups=frame.who)
    here = Ranker(drop=["fraud", "who"]).fit(table, table.fraud, groups=table.who)
    score = there.rank(new.data).score
    assert auc(new.target, score) > auc(new.target, here.rank(new.data).score) - 0.02
    assert logit(score.mean()) == pytest.approx(logit(shop.target.mean()), abs=0.2)
    with pytest.raises(ValueError, match="one column of groups"):
        Ranker(drop="fraud").fit(frame, frame.fraud, groups=frame[["who", "zip"]])


def test_several_classes_keep_their_shares():
    ranker = fit(by_label(TABLE[["tenure", "balance", "plan"]].assign(churn=MAY.outcome)))
    shares = MAY.outcome.value_counts(normalize=True)[ranker.classes_]
    assert ranker.pos_label_ == "churn"  # the target's own name
    assert np.allclose(ranker.predict_proba(JUNE.data).mean(axis=0), shares, atol=0.01)


def test_scores_of_a_dask_frame_are_lazy():
    ranker, read = fit(TABLE[:1_000]), []

    def reading(part):
        read.append(len(part))
        return part

    frame = dd.from_pandas(JUNE.data[:300], npartitions=2)
    frame = frame.map_partitions(lambda part: reading(part.loc[:149]))  # the second one is empty
    for method in (ranker.predict_proba, ranker.decision_function, ranker.predict):
        read.clear()
        lazy = method(frame)
        assert isinstance(lazy, da.Array) and read == []
        assert (lazy.compute() == method(JUNE.data[:150])).all()
    assert ranker.rank(frame).equals(ranker.rank(JUNE.data[:150]))
    with pytest.raises(ValueError, match="lacks the model's column 'tenure'"):
        ranker.predict_proba(frame.drop(columns="tenure"))


def test_parquet_files_of_which_few_columns_are_used_stay_paired(tmp_path):
    by_label(TABLE, 12).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    assert judged(Ranker().fit(frame[["tenure", "bill", "contract"]], frame.churn)) > 0.72


def test_a_workers_warning_reaches_the_user():
    dirty = TABLE[:2_000].assign(
        bill=TABLE.bill[:2_000].astype(str).mask(TABLE.index[:2_000] == 7, "ask")
    )
    clean = TABLE[2_000:9_000].assign(bill=TABLE.bill.astype(str))
    with pytest.warns(DataWarning, match="'bill' holds numbers, but has text \\('ask'\\)"):
        fit(spread(clean, dirty), "card")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: Ranker().fit(f, TABLE.churn), "y must be a Dask column"),
        (lambda f: Ranker().fit(f, None), "target y is None"),
        (lambda f: Ranker().fit(f, f.churn.repartition(npartitions=2)), "same 4 partitions"),
        (lambda f: Ranker().fit(f, f.churn[f.tenure > 5]), "same rows in each partition"),
        (
            lambda f: Ranker().fit(f.map_partitions(lambda piece: piece[::-1]), f.churn),
            "Align them",
        ),
        (lambda f: Ranker().fit(f, f.age), "target is missing"),
        (lambda f: Ranker().fit(f, f.bill), "'bill' is continuous"),
        (lambda f: Ranker().fit(f, f.churn * 0), "one class only"),
        (lambda f: Ranker().fit(f, f.churn, -f.bill), "not negative"),
        (lambda f: Ranker().fit(f[f.tenure < 0], f.churn[f.tenure < 0]), "no rows"),
        (lambda f: Ranker(cv=[([0], [1])]).fit(f, f.churn), "cv cannot list rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(by_label(TABLE))


def test_too_many_levels_are_refused_and_the_old_model_stays(monkeypatch):
    ranker = fit(TABLE[:300])
    old = ranker.model_
    monkeypatch.setattr("kddnb.deploy.distributed_table.MAX_PARTITIONED_LEVELS", 100)
    with pytest.raises(ValueError, match="'town' has over 100 levels"):
        ranker.fit(frame := by_label(TABLE), frame.churn)
    assert ranker.model_ is old
