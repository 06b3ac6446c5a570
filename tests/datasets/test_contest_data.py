"""The contests' loaders: on made-up files, on a stand-in for OpenML, and on the real files."""

import gzip
import hashlib
import io
import json
import re
from pathlib import Path
from urllib.response import addinfourl

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import Bunch

from kddnb import load_kdd09, load_ucsd09, make_customers
from kddnb.datasets import contests

CUSTOMERS = make_customers(300)
TASKS = {1111: "appetency", 1112: "churn", 1114: "upselling"}
CLASSES = Path(__file__).parents[2] / "nbs/results/data_classes.csv"


def committed_counts(table):
    return pd.read_csv(CLASSES, index_col=["table", "class"]).rows[table].to_dict()


def signs(task):
    return (CUSTOMERS.outcome == task).map({True: "1", False: "-1"})


def openml(*, data_id, **_):
    """What `fetch_openml` gives for an ARFF file: nominal columns and labels are categories."""
    data = CUSTOMERS.data.astype(dict.fromkeys(["contract", "plan", "town"], "category"))
    return Bunch(data=data, target=signs(TASKS[data_id]).astype("category"))


@pytest.fixture
def official(tmp_path):
    CUSTOMERS.data.to_csv(tmp_path / "orange_small_train.data", sep="\t", index=False)
    for task in TASKS.values():
        (tmp_path / f"orange_small_train_{task}.labels").write_text("\n".join(signs(task)))
    return tmp_path


def test_the_folder_may_come_from_the_environment(official, monkeypatch):
    monkeypatch.setenv("KDDNB_DATA", str(official))
    orange = load_kdd09()
    assert orange.target.tolist() == CUSTOMERS.outcome.tolist() and orange.weights is None
    np.savetxt(official / "orange_small_train.weights", np.full(300, 2.736), fmt="%.3f")
    assert load_kdd09().weights.tolist() == [2.736] * 300


def test_labels_that_are_not_the_contests_are_refused(official):
    churn = official / "orange_small_train_churn.labels"
    churn.write_text("\n".join(["-1"] * 299 + ["2"]))
    with pytest.raises(ValueError, match="label 300 is 2"):
        load_kdd09(official)
    churn.write_text("\n".join(signs("upselling")))
    with pytest.raises(ValueError, match="positive in two tasks"):
        load_kdd09(official)


def test_a_missing_id_links_no_purchases_and_the_test_rows_lose_their_names_too(tmp_path):
    rows = "amount,custAttr1,custAttr2\n1,7,\n2,8,\n3,,a@b.test\n4,,c@b.test\n5,8,a@b.test\n"
    for part, text in {
        "Train.Inputs": rows,
        "Test.Inputs": rows,
        "Train.Targets": "0\n" * 5,
    }.items():
        (tmp_path / f"DataminingContest2009.Task2.{part}").write_text(text)
    hard = load_ucsd09("hard", tmp_path)
    assert hard.groups.tolist() == [0, 1, 1, 2, 1]
    assert list(hard.test_data) == ["amount", "domain"] and hard.test_data.equals(hard.data)


def arff_of(data_id):
    table = CUSTOMERS.data.assign(label=signs(TASKS[data_id]))
    nominal = [name for name in table if table[name].dtype.kind == "O"]
    kinds = {name: "{" + ",".join(sorted(table[name].dropna().unique())) + "}" for name in nominal}
    head = "".join(f"@attribute {name} {kinds.get(name, 'numeric')}\n" for name in table)
    rows = table.to_csv(index=False, header=False, na_rep="?", lineterminator="\n")
    features = [
        {"index": j, "name": name, "data_type": "nominal" if name in kinds else "numeric"}
        | {"is_target": str(name == "label").lower(), "number_of_missing_values": "0"}
        | {"is_ignore": "false", "is_row_identifier": "false"}
        for j, name in enumerate(table)
    ]
    return f"@relation made_up\n{head}@data\n{rows}".encode(), features


def answer(request, *_, **__):
    """OpenML's answer to each of the requests that `fetch_openml` makes."""
    data_id = int(re.search(r"11\d\d", request.full_url)[0])
    body, features = arff_of(data_id)
    about = {"id": data_id, "name": "made up", "version": "1", "status": "active", "format": "ARFF"}
    about |= {"url": f"https://openml.test/arff/{data_id}", "description": "", "file_id": data_id}
    about |= {"md5_checksum": hashlib.md5(body).hexdigest(), "default_target_attribute": "label"}
    if "/arff/" not in request.full_url:
        parts = {"data_features": {"feature": features}, "data_qualities": {"quality": []}}
        body = json.dumps(parts | {"data_set_description": about}).encode()
    return addinfourl(io.BytesIO(gzip.compress(body)), {"Content-Encoding": "gzip"}, "")


def test_a_download_gives_what_the_files_give(official, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(official / "cache"))
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", answer)
    fetched, read = load_kdd09(download=True), load_kdd09(official)
    assert fetched.targets.equals(read.targets) and fetched.target.equals(read.target)
    assert fetched.data.equals(read.data) and fetched.weights is None


def test_a_download_whose_rows_disagree_is_refused(monkeypatch):
    def reordered(*, data_id, **_):
        found = openml(data_id=data_id)
        if data_id == 1114:
            found.data = found.data[::-1].reset_index(drop=True)
        return found

    monkeypatch.setattr(contests, "fetch_openml", reordered)
    with pytest.raises(ValueError, match="do not have the same rows"):
        load_kdd09(download=True)


def test_a_failed_download_names_its_source(monkeypatch):
    def unreachable(**_):
        raise OSError("no route")

    monkeypatch.setattr(contests, "fetch_openml", unreachable)
    with pytest.raises(OSError, match="from OpenML: no route"):
        load_kdd09(download=True)


def test_absent_files_say_where_to_get_them(tmp_path, monkeypatch):
    monkeypatch.delenv("KDDNB_DATA", raising=False)
    with pytest.raises(FileNotFoundError, match="set KDDNB_DATA.*kdd.org"):
        load_kdd09()
    with pytest.raises(FileNotFoundError, match="Task2.Train.Inputs.*itam-dm"):
        load_ucsd09(2, tmp_path)


def test_the_real_kdd_sample(real_data):
    orange = load_kdd09(real_data)
    assert orange.data.shape == (23_507, 230) and orange.data.isna().all().sum() == 18
    assert orange.targets.sum().to_dict() == {"appetency": 890, "churn": 3_672, "upselling": 3_682}
    assert all(dtype.kind in "if" for dtype in orange.data.dtypes.iloc[:190])
    assert orange.weights.sum() == pytest.approx(50_000, abs=1)
    assert orange.target.value_counts().to_dict() == committed_counts("KDD sample")


def test_the_real_ucsd_tasks(real_data):
    easy, hard = load_ucsd09("easy", real_data), load_ucsd09("hard", real_data)
    assert (len(easy.data), easy.target.sum(), len(easy.test_data)) == (94_682, 2_094, 36_019)
    assert (len(hard.data), hard.target.sum(), len(hard.test_data)) == (100_000, 2_654, 50_000)
    assert easy.data.amount.dtype == float and hard.groups.nunique() == 67_186
    assert not {"custAttr1", "custAttr2"} & set(hard.data)
    for name, task in {"UCSD easy": easy, "UCSD hard": hard}.items():
        assert task.target.astype(str).value_counts().to_dict() == committed_counts(name)
