import numpy as np
import pytest
from contracts import frame, mixed_table
from scipy.stats import chi2_contingency
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from kddnb.features.extraction import FeatureExtractor, SparseBinarizer
from kddnb.features.selection import RankedSelector, StepwiseSelector


def test_each_indicator_has_the_g_and_support_of_its_own_column():
    X, y = mixed_table(400)
    extractor = FeatureExtractor(50, min_support=8).fit(X, y)
    table = extractor.transform(X)
    assert len(extractor.indicators_) > 10
    for label, name, g, support, lift in extractor.indicators_.itertuples(index=False):
        holds, member = table[name] == 1, y == label
        counts = [[(a & b).sum() for b in (member, ~member)] for a in (holds, ~holds)]
        assert g == pytest.approx(chi2_contingency(counts, False, 0).statistic, abs=1e-6)
        assert support == counts[0][0] > 8
        assert lift == pytest.approx(member[holds].mean() / member.mean())


def test_the_support_must_be_more_than_the_floor():
    X, y = frame(x=np.repeat([1, 2, 3], 100)), np.repeat([0, 1, 0], 100)
    found = [FeatureExtractor(min_support=n).fit(X, y).indicators_ for n in (99, 100)]
    assert [list(one[one["class"] == 1].feature[:1]) for one in found] == [["x = 2"], []]


def test_the_length_of_an_unseen_text_is_its_own():
    extractor = FeatureExtractor(0, keep_input=False).fit(frame(c=["a", "bcd", "a"]))
    assert extractor.transform(frame(c=["hello", None, "é"]))["c length"].tolist() == [5, 0, 1]


def test_many_levels_stay_sparse():
    X = frame(c=[f"level {i % 3_000}" for i in range(9_000)])
    matrix = SparseBinarizer(3_000).fit_transform(X)
    assert matrix.shape == (9_000, 3_000) and matrix.nnz == 9_000


@pytest.mark.parametrize("ranking", ["likelihood_ratio", "gain_ratio"])
def test_a_rare_class_gets_its_column_and_a_mirror_image_is_a_copy(ranking):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 3_000, p=[0.5, 0.45, 0.05])
    big, also, rare = (signal + rng.normal(0, 0.5, 3_000) for signal in (y == 0, y == 0, y == 2))
    X = frame(noise=rng.normal(size=3_000), big=big, mirror=-big, also=also, rare=rare)
    selector = RankedSelector(3, ranking, min_support=20).fit(X, y)
    assert [{*pair} for pair in selector.copies_.items()] == [{"big", "mirror"}]
    assert {"also", "rare"} < set(selector.transform(X))
    assert "rare" in RankedSelector(2, ranking, min_support=20).fit_transform(X, y)


def test_backward_elimination_keeps_a_pair_that_only_works_together():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (400, 4))
    model = DecisionTreeClassifier(random_state=0)
    selector = StepwiseSelector(model, "backward").fit(X, X[:, 1] ^ X[:, 3])
    assert selector.get_support(indices=True).tolist() == [1, 3]


def test_groups_stop_a_customer_number_from_being_chosen():
    rng = np.random.default_rng(0)
    customer = np.repeat(np.arange(100), 6)
    y = rng.integers(0, 2, 100)[customer]
    X = frame(customer=customer, hint=np.where(rng.random(600) < 0.8, y, 1 - y))
    selector = StepwiseSelector(DecisionTreeClassifier(random_state=0), n_features=1)
    assert list(selector.fit_transform(X, y)) == ["customer"]
    assert list(selector.fit_transform(X, y, groups=customer)) == ["hint"]
    with pytest.raises(ValueError, match="groups has 5"):
        StepwiseSelector(GaussianNB()).fit(X, y, groups=customer[:5])


def test_the_order_of_the_training_rows_changes_no_step():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X @ [1, 0.5, 0] + rng.normal(size=200) > 0
    order = rng.permutation(200)
    one = StepwiseSelector(GaussianNB(), n_features=3).fit(X, y).steps_
    other = StepwiseSelector(GaussianNB(), n_features=3).fit(X[order], y[order]).steps_
    assert list(one["column"]) == list(other["column"])
    assert list(one["auc"]) == pytest.approx(list(other["auc"]), abs=1e-12)
