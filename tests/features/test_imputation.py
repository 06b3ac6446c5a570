import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from contracts import frame
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize
from scipy.stats import multivariate_normal, norm

from kddnb.data.tables import Table
from kddnb.datasets.contests import load_kdd09
from kddnb.datasets.made_up import make_customers
from kddnb.ensemble.stacking import StackedLMTClassifier
from kddnb.features.imputation import MVRImputer, mvr_plan
from kddnb.features.imputers import Normal
from kddnb.metrics.auc import auc

METHODS = ["mvr", "svm", "tree", "fiml", "mean"]


def related(n_rows=1_500):
    rng = np.random.default_rng(0)
    a = rng.normal(size=n_rows)
    truth = frame(a=a, b=5 * a + rng.normal(size=n_rows), c=np.where(a > 0.3, "high", "low"))
    return truth, truth.mask((rng.random(truth.shape) < 0.3) & [False, True, True])


def test_fiml_maximises_the_likelihood_of_the_known_cells():
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal([1, 2], [[1, 0.6], [0.6, 2]], 300)
    X[:60, 0], X[60:150, 1] = np.nan, np.nan

    def surprise(p):
        (s, t), r = np.exp(p[2:4]), np.tanh(p[4])
        both = multivariate_normal(p[:2], [[s * s, r * s * t], [r * s * t, t * t]]).logpdf(X[150:])
        alone = norm(p[1], t).logpdf(X[:60, 1]).sum() + norm(p[0], s).logpdf(X[60:150, 0]).sum()
        return -both.sum() - alone

    best, fit = minimize(surprise, np.zeros(5)).x, Normal.fit(X)
    deviations = np.sqrt(np.diag(fit.cov))
    assert fit.centre + fit.mean * fit.scale == pytest.approx(best[:2], abs=0.005)
    assert deviations * fit.scale == pytest.approx(np.exp(best[2:4]), abs=0.005)
    assert fit.cov[0, 1] / deviations.prod() == pytest.approx(np.tanh(best[4]), abs=0.005)


@pytest.mark.parametrize("method", METHODS[:4])
def test_each_method_beats_the_mean_on_new_rows(method):
    truth, X = related()
    filled = MVRImputer(method).fit(X[:1_000]).transform(X[1_000:])
    hidden = X.b[1_000:].isna()
    assert ((filled.b - truth.b[1_000:])[hidden] ** 2).mean() < 0.15 * truth.b.var()
    right = (filled.c == truth.c[1_000:])[X.c[1_000:].isna()].mean()
    assert right < 0.7 if method == "fiml" else right > 0.9


def test_the_choice_in_c_follows_the_labels_or_else_the_truth():
    rng = np.random.default_rng(0)
    a = rng.uniform(-1, 1, 3_000)
    X = frame(a=a, curved=a**2 + 0.05 * a + rng.normal(0, 0.01, 3_000))
    X.loc[300:, "curved"] = np.nan  # FIML's line follows a; the tree can split only once or twice
    X["straight"] = (a + rng.normal(0, 0.01, 3_000)) * np.where(np.arange(3_000) < 1_500, 1, np.nan)
    assert MVRImputer().fit(X).plan_.at["straight", "method"] == "fiml"
    X = X[["a", "curved"]].assign(noise=rng.normal(size=3_000))
    assert MVRImputer().fit(X, np.abs(a) > 0.8).plan_.at["curved", "method"] == "tree"
    assert MVRImputer().fit(X, a > 0).plan_.at["curved", "method"] == "fiml"
    assert MVRImputer().fit(X, a).plan_.equals(MVRImputer().fit(X).plan_)  # not classes


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 45), st.integers(1, 4)),
        elements=st.sampled_from([np.nan, np.nan, 0, 1, -1e150, 1e-150]) | st.floats(-9, 9),
    ),
    st.sampled_from(METHODS),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_known_cells_stay_and_guesses_are_in_range(cells, method):
    X = pd.DataFrame(cells).add_prefix("x")
    filled = MVRImputer(method).fit_transform(X)
    for name in X.columns[X.nunique() > 1]:
        assert filled[name].between(X[name].min(), X[name].max()).all()
        assert filled[name][X[name].notna()].equals(X[name].dropna())
        assert X[name].nunique() >= 10 or filled[name].isin(X[name]).all()


def test_a_row_is_filled_the_same_in_any_batch_and_on_any_threads():
    customers = make_customers(1_200)
    X = customers.data
    one, two = (MVRImputer(n_jobs=n).fit(X, customers.target) for n in (1, 2))
    pd.testing.assert_frame_equal(one.transform(X), two.transform(X))
    pd.testing.assert_frame_equal(one.transform(X[5:8]), one.transform(X)[5:8])


def test_an_id_column_with_missing_values_gets_one_of_its_levels():
    ids = pd.Series([f"id{i}" for i in range(3_000)]).mask(np.arange(3_000) % 3 == 0)
    filled = MVRImputer().fit_transform(frame(a=np.arange(3_000.0), id=ids))
    assert filled["id"].isin(ids.dropna()).all()


def test_too_many_columns_are_refused_at_once():
    with pytest.raises(ValueError, match="2,001 columns"):
        MVRImputer().fit(np.zeros((2, 2_001)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("X", [related()[1], frame(a=[1, 2])], ids=["gaps", "complete"])
def test_the_plot_has_a_point_for_each_incomplete_column(X):
    ax = MVRImputer().fit(X).plot_plan()
    ax.figure.canvas.draw()
    assert sum(len(points.get_offsets()) for points in ax.collections) == X.isna().any().sum()


def test_it_serves_the_stack():
    train, test = make_customers(5_000), make_customers(3_000, random_state=1)
    fits = (StackedLMTClassifier(one).fit(train.data, train.target) for one in (MVRImputer(), None))
    ours, plain = (auc(test.target, model.decision_function(test.data)) for model in fits)
    assert ours > 0.7 and ours == pytest.approx(plain, abs=0.03)


def test_the_plan_of_the_real_table(real_data):
    plan = mvr_plan(Table.learn(load_kdd09(real_data).data))
    assert (plan["category"] == "empty").sum() == 18
    assert plan.loc[["Var7", "Var126", "Var81"], "category"].tolist() in (
        ["A", "B", "C"],  # the sample
        ["A", "A", "C"],  # all 50,000 rows
    )


@pytest.mark.parametrize("labelled", [True, False])
def test_the_order_of_the_training_rows_changes_no_guess(labelled):
    truth, X = related(600)
    X = X.assign(a=X.a.round())  # rows with a missing value in b now tie, and some differ in class
    y = (truth.b > 1).to_numpy()
    order = np.random.default_rng(1).permutation(len(X))
    one = MVRImputer().fit(X, y if labelled else None)
    other = MVRImputer().fit(X.iloc[order], y[order] if labelled else None)
    pd.testing.assert_frame_equal(one.plan_, other.plan_, rtol=1e-9)
    pd.testing.assert_frame_equal(one.transform(X), other.transform(X), rtol=1e-9)


def test_importing_the_imputer_leaves_matplotlib_alone():
    code = "import sys; from kddnb import MVRImputer; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
