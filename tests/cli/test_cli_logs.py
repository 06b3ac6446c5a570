"""From raw logs, the command line gives what Python does, or says what it lacks."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from commands import figure, read_scores, refusal, run

from kddnb import (
    BoostedStumpsClassifier,
    add_history,
    auc,
    average_precision,
    backtest,
    join_outcomes,
    load,
    make_payments,
    make_purchases,
    paired_comparison,
    precision_at,
    snapshots,
    value_caught,
)

pytestmark = pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")

LOG = make_payments(3_000, random_state=1).assign(
    fraud=lambda log: log.fraud.map({0: "no", 1: "yes"})
)
PAST, NEW = LOG[LOG["at"] < "2024-03-11"], LOG[LOG["at"] >= "2024-03-11"]
PURCHASES = make_purchases(300)
ROLES = "--target fraud --time at --id payment_id"
FIT = f"fit past.csv {ROLES} --by card,shop --delay 7D"


@pytest.fixture(scope="module", autouse=True)
def in_scratch(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("logs")):
        files = {
            "all": LOG,
            "past": PAST,
            "new": NEW.drop(columns="fraud"),
            "unlabelled": PAST.drop(columns="fraud"),
            "stale": PAST[PAST["at"] < "2024-03-01"],
            "outcomes": LOG[["fraud", "payment_id"]][::-1],
            "bought": PURCHASES,
            "spring": PURCHASES[PURCHASES.date < "2024-07"],
        }
        for name, rows in files.items():
            rows.to_csv(f"{name}.csv", index=False)
        PAST.to_parquet("past.parquet")
        run(f"{FIT} --since 2024-02-01 --model m.json")
        run(f"fit past.csv {ROLES} --drop card,shop --model plain.json")
        run("fit spring.csv --time date --by customer --horizon 60D --model churn.json")
        yield


@pytest.fixture(scope="module")
def scores():
    ranker = load("m.json")
    table = add_history(LOG, **ranker.metadata_["add_history"])
    assert ranker.segments_.rows.sum() == (PAST["at"] >= "2024-02-01").sum()
    return ranker.rank(table.loc[NEW.index]).score


@pytest.mark.parametrize(
    "files",
    [
        "all.csv --since 2024-03-11",
        "new.csv --history all.csv",
        "new.csv --history stale.csv --history past.parquet --outcomes outcomes.csv",
        "new.csv --history unlabelled.csv --outcomes outcomes.csv",
    ],
)
def test_scores_are_pythons_however_the_log_is_cut(files, scores):
    result = run(f"score m.json {files} --out scores.csv")
    assert "The model needs" not in result.stderr
    assert read_scores().payment_id.tolist() == NEW.payment_id.tolist()
    assert np.allclose(read_scores().score, scores)


def test_python_makes_a_logs_history_and_joins_its_outcomes(scores):
    ranker, outcomes = load("m.json"), LOG[["fraud", "payment_id"]][::-1]
    log = join_outcomes(LOG.drop(columns="fraud"), outcomes, "payment_id", "fraud")
    assert log.fraud.tolist() == LOG.fraud.tolist()
    new = log.loc[NEW.index].drop(columns="fraud")
    np.testing.assert_allclose(ranker.rank(new, tables={"log": log}).score, scores, atol=1e-12)
    with pytest.raises(ValueError, match="fitted without `tables=`"):
        load("plain.json").rank(new, tables={"log": log})


def test_the_model_of_a_log_is_revised_recalibrated_and_monitored(scores):
    assert f" {scores.mean():.3f}" in run("monitor m.json new.csv --history all.csv").stdout
    assert "auc" not in run("monitor m.json new.csv --history past.csv").stdout
    run("recalibrate m.json all.csv --since 2024-03-11 --out r.json")
    mean = load("r.json").rank(NEW, tables={"log": LOG}).score.mean()
    assert mean == pytest.approx((NEW.fraud == "yes").mean(), abs=1e-6)
    for model, log in {"m.json": "past.csv --since 2024-02-01", "churn.json": "spring.csv"}.items():
        first = load(model).importances_.index[0]
        done = run(f'revise {model} {log} --drop "{first}" --out r.json')
        assert "was fitted on rows" not in done.stderr and load("r.json").importances_[first] == 0
        assert load("r.json").segments_.rows.sum() == load(model).segments_.rows.sum()


def test_rows_keep_their_numbers_and_can_be_ranked_by_expected_value(scores):
    LOG.drop(columns="payment_id").to_csv("bare.csv", index=False)
    run("score m.json bare.csv --since 2024-03-11 --worth amount --top 5 --out scores.csv")
    best = (scores * NEW.amount).nlargest(5)
    assert (read_scores().row - 1).tolist() == best.index.tolist()
    assert np.allclose(read_scores().expected_value, best)


def test_a_missing_past_is_named():
    line = "score m.json new.csv --out scores.csv"
    assert "needs the events from 2024-02-03" in refusal(line)
    assert "needs the events from 2024-02-29" in run(f"{line} --history stale.csv").stderr
    assert "needs the labels from 2024-03-11" in run(f"{line} --history past.csv").stderr


def test_late_outcomes_are_joined_by_id(scores):
    result = run(
        "evaluate new.csv --model m.json --history past.csv --outcomes outcomes.csv "
        "--top 2 --per-day --entity card --worth amount"
    )
    y, day = NEW.fraud, NEW["at"]
    assert figure(result, "Average precision:") == round(average_precision(y, scores), 3)
    precision = precision_at(y, scores, 2, day=day, entity=NEW.card)
    assert figure(result, "2 entities a day:") == round(precision, 3)
    caught = value_caught(y, scores * NEW.amount, NEW.amount, 2, day=day)
    assert f"{caught:.1%} by expected value" in result.stdout


def test_a_row_without_an_outcome_is_no_negative():
    NEW[["payment_id", "fraud"]][100:].to_csv("some.csv", index=False)
    result = run("evaluate new.csv --model plain.json --outcomes some.csv")
    assert figure(result, "left out:") == 100
    expected = auc(NEW.fraud[100:], load("plain.json").rank(NEW[100:]).score)
    assert figure(result, "AUC:") == round(expected, 3)


def test_two_models_are_compared_on_the_same_rows(scores):
    result = run("evaluate all.csv --since 2024-03-11 --model m.json --model plain.json")
    plain = load("plain.json").rank(NEW).score
    gap = paired_comparison(NEW.fraud, scores, plain, groups=NEW.card).loc["auc"]
    assert f"AUC: {gap['difference']:+.3f} ({gap.low:+.3f} to {gap.high:+.3f})" in result.stdout


def test_a_log_is_backtested_with_its_delay_as_the_gap():
    result = run(
        f"evaluate all.csv {ROLES} --by card --delay 7D --models stumps --period 50D --plot b.svg"
    )
    table = add_history(LOG, "at", "card", "fraud", "7D").drop(columns=["payment_id", "card"])
    found = backtest(BoostedStumpsClassifier(), table, "fraud", "at", "7D", period="50D")
    assert f"Mean: auc {found.auc.mean():.3f}" in result.stdout
    assert Path("b.svg").read_text().startswith("<?xml")


def test_customers_are_scored_as_they_stand_and_judged_on_later_cut_offs():
    ranker = load("churn.json")
    table = snapshots(PURCHASES, **ranker.metadata_["snapshots"])
    table["score"] = ranker.rank(table).score
    run("score churn.json bought.csv --out scores.csv")
    now = table[table.churned.isna()]
    assert read_scores().customer.tolist() == now.customer.tolist()
    assert np.allclose(read_scores().score, now.score)
    later = table[table.date >= "2024-06-30"].dropna(subset="churned")
    result = run("evaluate bought.csv --model churn.json")
    assert figure(result, "AUC:") == round(auc(later.churned, later.score), 3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"fit past.csv {ROLES} --by card --model x.json", "--by needs --target and --delay"),
        ("fit past.csv --target fraud --by card --model x.json", "--by needs --time"),
        (f"fit past.csv {ROLES} --windows 7D --model x.json", "--windows needs --by"),
        (f"{FIT} --windows 1M --model x.json", "--windows must be a length of time"),
        (f"{FIT} --amounts fraud --model x.json", "has a role already"),
        (f"{FIT} --horizon 9D --model x.json", "makes its own rows and labels"),
        (f"{FIT} --since 2030-01-01 --model x.json", "There are no rows from 2030"),
        (f"{FIT} --history stale.csv --model stale.csv", "one of the inputs"),
        ("fit spring.csv --time date --by customer --horizon 900D --model x.json", "too short"),
        ("score plain.json new.csv --history past.csv --out x.csv", "not fitted on a log"),
        ("evaluate all.csv --model m.json --by card", "--by is for fitting"),
        ("evaluate spring.csv --model churn.json", "There are no rows from 2024-06-30"),
        ("evaluate new.csv --model plain.json --outcomes past.csv", "has an outcome"),
        ("evaluate all.csv" + " --model m.json" * 3, "two are compared at a time"),
    ],
)
def test_bad_input_is_named(line, cause):
    assert cause in refusal(line)
    assert not list(Path().glob("x.*"))


def test_a_damaged_record_of_the_log_is_refused():
    text = Path("m.json").read_text().replace('"longest_pause"', '"pause"')
    Path("damaged.json").write_text(text)
    assert "damaged" in refusal("score damaged.json all.csv --out scores.csv")


def test_the_report_gives_the_top_that_fit_printed():
    result = run(f"{FIT} --top 2 --per-day --worth amount --model top.json --report top.html")
    section = Path("top.html").read_text(encoding="utf-8").split("The top 2 rows a day</h2>")[1]
    assert f"Precision<b>{figure(result, '2 rows a day:'):.1%}</b>" in section
    assert "Value caught" in section
