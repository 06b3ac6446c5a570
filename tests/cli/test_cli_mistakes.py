"""A slip on the command line loses no file, gives no flattering figure, and gets fitting advice."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import customers, read_scores, refusal, run

from kddnb import Ranker, load, save

MAY = customers(400).assign(constant="x")
FIT = "fit may.csv --target churn --id id"


@pytest.fixture(scope="module", autouse=True)
def in_scratch(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("mistakes")):
        MAY.to_csv("may.csv", index=False)
        customers(seed=1).to_csv("june.csv", index=False)
        customers(seed=1).to_parquet("june.parquet")
        run(f"{FIT} --model m.json")
        save(load("m.json"), "other.json")
        yield


@pytest.mark.parametrize(
    "line",
    [
        "evaluate june.csv --model m.json --top 5 --top 6",
        f"{FIT} --model x.json --target=bill",
        f"{FIT} --model x.json --header --no-header",
        "score m.json june.csv --out a.csv --out b.csv",
        "export m.json --sql --table a --table b",
    ],
)
def test_an_option_given_twice_is_refused(line):
    assert "is given more than once" in refusal(line)


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --model june.csv",
        f"{FIT} --model x.json --report june.csv",
        f"{FIT} --model x.json --report other.json",
        "evaluate may.csv --model m.json --report june.csv",
        "score m.json may.csv --out june.csv",
        "score m.json may.csv --out june.parquet",
        "score m.json may.csv --out other.json",
        "export m.json --sql --out other.json",
        "export m.json --sql --out june.csv",
        "demo --report june.csv",
    ],
)
def test_a_file_of_another_kind_is_not_replaced(line):
    before = (path := Path(line.split()[-1])).read_bytes()
    assert f"Will not write {path}" in refusal(line)
    assert path.read_bytes() == before and not Path("x.json").exists()


def test_save_replaces_only_a_model_or_an_empty_file():
    ranker = load("m.json")
    with pytest.raises(FileExistsError, match="something other than a kddnb model"):
        save(ranker, "june.csv")
    for content in (b"", Path("m.json").read_bytes()[:300]):
        Path("new.json").write_bytes(content)
        save(ranker, "new.json")
        assert load("new.json").pos_label_ == "Yes"


@pytest.mark.parametrize(
    "line",
    [
        "score m.json june.csv --out again.csv.gz",
        "score m.json june.csv --out again.parquet",
        "export m.json --sql --out again.txt",
        "evaluate june.csv --model m.json --report again.html",
    ],
)
def test_an_output_replaces_its_own_kind(line):
    for _ in range(2):
        assert "Wrote" in run(line).output


def test_a_column_that_the_model_does_not_use_may_be_absent():
    run("score m.json june.csv --reasons 2 --out scores.csv")
    assert np.allclose(read_scores().score, load("m.json").rank(customers(seed=1)).score)


@pytest.mark.parametrize(("n_old", "said"), [(400, "About 100% of the 400"), (200, "About 5")])
def test_training_rows_are_not_called_held_out(n_old, said):
    mixed = pd.concat([MAY.sample(n_old, random_state=1), customers(seed=2).assign(constant="x")])
    mixed.to_csv("mixed.csv", index=False)
    assert said in run("evaluate mixed.csv --model m.json --report mixed.html").stderr
    report = Path("mixed.html").read_text(encoding="utf-8")
    assert said in report and "not fitted on it" not in report


def test_new_rows_raise_no_such_doubt():
    customers(seed=3).assign(constant="x").to_csv("july.csv", index=False)
    assert "twin" not in run("evaluate july.csv --model m.json").stderr


def test_advice_suits_the_caller():
    table = MAY.sort_values("churn", kind="stable").assign(account=np.arange(400) + 9_000)
    table.to_csv("sorted.csv", index=False)
    line = "fit sorted.csv --target churn --id id --model s.json"
    plain, timed = run(line).stderr, run(f"{line} --time joined").stderr
    assert "name it with --time" in plain and "use --keep" in plain and "=`" not in plain
    assert "--time" not in timed
    assert "--time" not in str(load("s.json").warnings_)
    assert "=`" not in refusal("fit may.csv --target churn --model s.json --sep ab")

    with pytest.warns(UserWarning):
        said = str(Ranker(drop="churn").fit(table, table.churn).warnings_)
    assert "`keep=`" in said and "--" not in said


def test_sampling_weights_add_no_evidence():
    MAY.assign(w=1_000).to_csv("weighted.csv", index=False)
    line = "fit weighted.csv --target churn --id id --model w.json"
    for flag in ("--weight", "--sampling-weight"):
        run(f"{line} {flag} w")
        assert load("w.json").rank(MAY).equals(load("m.json").rank(MAY))


def test_the_weights_of_an_arff_file_are_weights_and_no_feature():
    rows = [f"{n},{'yes' if n % 3 else 'no'}" + (",{2}" if n < 10 else "") for n in range(60)]
    head = ["@relation r", "@attribute x numeric", "@attribute y {no,yes}", "@data"]
    Path("weighted.arff").write_text("\n".join([*head, *rows]))
    run("fit weighted.arff --target y --model arff.json")
    ranker = load("arff.json")
    assert list(ranker.feature_names_in_) == ["x", "weight"] and ranker.weight == "weight"
    assert ranker.segments_["positive_rate"].mean() == pytest.approx(46 / 70)
