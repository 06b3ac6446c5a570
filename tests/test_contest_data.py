"""The contests' loaders: on made-up files, on a stand-in for OpenML, and on the real files."""

import numpy as np
import pytest
from sklearn.utils import Bunch

from kddnb import load_kdd09, load_ucsd09, make_customers
from kddnb.io import contests

CUSTOMERS = make_customers(300)
TASKS = {1111: "appetency", 1112: "churn", 1114: "upselling"}


def signs(task):
    return (CUSTOMERS.outcome == task).map({True: "1", False: "-1"})


def openml(*, data_id, as_frame):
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


def test_a_download_gives_what_the_files_give(official, monkeypatch):
    monkeypatch.setattr(contests, "fetch_openml", openml)
    fetched, read = load_kdd09(download=True), load_kdd09(official)
    assert fetched.targets.equals(read.targets) and fetched.target.equals(read.target)
    assert fetched.data.equals(read.data) and fetched.weights is None


def test_a_download_whose_rows_disagree_is_refused(monkeypatch):
    def reordered(*, data_id, as_frame):
        found = openml(data_id=data_id, as_frame=as_frame)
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


def test_the_real_ucsd_tasks(real_data):
    easy, hard = load_ucsd09("easy", real_data), load_ucsd09("hard", real_data)
    assert (len(easy.data), easy.target.sum(), len(easy.test_data)) == (94_682, 2_094, 36_019)
    assert (len(hard.data), hard.target.sum(), len(hard.test_data)) == (100_000, 2_654, 50_000)
    assert easy.data.amount.dtype == float and hard.groups.nunique() == 67_186
    assert not {"custAttr1", "custAttr2"} & set(hard.data)
