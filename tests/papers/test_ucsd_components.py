"""The UCSD paper's transformers and classifiers, against the contracts and against peers."""

import pickle

import contracts
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

from kddnb.datasets.made_up import make_customers
from kddnb.ensemble.auc_ensemble import AUCEnsembleClassifier
from kddnb.ensemble.resampling import RebalancedClassifier
from kddnb.features.encoding import FrequencyGroupEncoder, UnitSquaresScaler
from kddnb.features.splines import SplineExpander
from kddnb.models.cost_svm import CostWeightedSVMClassifier
from kddnb.models.logistic import LogisticRegressionClassifier
from kddnb.models.rbf import RBFNetworkClassifier

LINE, SVM, RBF = LogisticRegressionClassifier(), CostWeightedSVMClassifier(), RBFNetworkClassifier()
BY_CLASS, WEIGHTED = (
    RBFNetworkClassifier(placement="by_class"),
    RebalancedClassifier(LINE, "weight"),
)
DRAWN = [RebalancedClassifier(LINE, method) for method in ("down", "up")]
ENSEMBLE = AUCEnsembleClassifier([LINE, LogisticRegressionClassifier(C=10)], cv=2)
VOTES = AUCEnsembleClassifier([LINE, SVM], "votes", "uniform", cv=2, n_draws=5)
TRANSFORMERS = [UnitSquaresScaler(), FrequencyGroupEncoder(), SplineExpander()]


def name(value):
    return getattr(value, "__name__", type(value).__name__)


@pytest.mark.parametrize("model", [LINE, SVM, RBF, WEIGHTED, ENSEMBLE, *TRANSFORMERS], ids=name)
def test_scikit_learn_checks(model):
    contracts.passes_sklearn_checks(model)


def test_scikit_learn_checks_when_rows_are_drawn():
    reason = "a row of weight 2 is kept or dropped whole, and its two copies one by one"
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    contracts.passes_sklearn_checks(DRAWN[0], expected)


@pytest.mark.parametrize("check", contracts.FAULTS, ids=name)
@pytest.mark.parametrize("model", [LINE, SVM, RBF, BY_CLASS, *DRAWN, ENSEMBLE, VOTES], ids=name)
def test_faults(model, check):
    check(model)


@pytest.mark.parametrize("check", contracts.CALIBRATED, ids=name)
@pytest.mark.parametrize("model", [LINE, RBF, WEIGHTED, DRAWN[1], ENSEMBLE], ids=name)
def test_calibration(model, check):
    check(model)


@pytest.mark.parametrize("model", [LINE, SVM, RBF, BY_CLASS, WEIGHTED], ids=name)
def test_weights_and_separable_rows(model):
    contracts.weights_equal_repeats(model)
    contracts.separable_rows_stay_finite_and_ordered(model)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=name)
def test_transformers_meet_the_faults(transformer):
    erased = {contracts.levels_match_as_floats}  # grouping merges two levels of equal size
    for check in contracts.FAULTS:
        if not (check in erased and isinstance(transformer, FrequencyGroupEncoder)):
            check(make_pipeline(transformer, LINE))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=name)
def test_transformers_name_their_output(transformer):
    estimator_checks.check_set_output_transform_pandas(name(transformer), transformer)
    estimator_checks.check_transformer_get_feature_names_out_pandas(name(transformer), transformer)
    X = make_customers(300).data.assign(empty=np.nan, **{"usage is missing": 1.0})
    fitted = pickle.loads(pickle.dumps(clone(transformer).set_output(transform="pandas").fit(X)))
    out = fitted.transform(X[100:].assign(empty=3))
    assert out.columns.is_unique and not any("empty" in column for column in out)
    pd.testing.assert_frame_equal(out, fitted.transform(X)[100:])
    assert fitted.transform(X[:0]).shape == (0, out.shape[1])


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=name)
def test_transformers_treat_weights_as_repeats(transformer):
    X, weight = make_customers(300).data, np.arange(300) % 4
    weighted = clone(transformer).fit(X, sample_weight=weight).transform(X)
    repeated = clone(transformer).fit(X.loc[X.index.repeat(weight)]).transform(X)
    pd.testing.assert_frame_equal(weighted, repeated)


def test_grouped_levels_match_as_floats():
    encoder = FrequencyGroupEncoder("all").fit(pd.DataFrame({"c": [1] * 3 + [2] * 20}))
    out = encoder.transform(pd.DataFrame({"c": [1.0, 2.0, np.nan]}))
    assert out.to_numpy().tolist() == [[1, 0], [0, 1], [0, 0]]


@pytest.mark.parametrize("C", [1e-4, 1e-2, 1])
def test_the_svm_reaches_libsvms_optimum(C):
    X, y = make_classification(400, 6, weights=[0.9], flip_y=0.05, random_state=0)

    def loss(model):
        shortfall = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
        return (model.coef_**2).sum() / 2 + C * np.where(y, 5, 1) @ shortfall

    ours = CostWeightedSVMClassifier(C, 5, standardize=False).fit(X, y)
    theirs = SVC(kernel="linear", C=C, class_weight={1: 5}, tol=1e-6).fit(X, y)
    assert loss(ours) == pytest.approx(loss(theirs), rel=1e-5)
    words = clone(ours).fit(X, np.where(y, "fraud", "honest"))
    assert np.allclose(words.decision_function(X), -ours.decision_function(X), atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("C", [1e-8, 1e6])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_svm_converges_on_repeated_and_unscaled_columns(C, standardize):
    made = make_customers(500)
    X = made.data.assign(cents=100 * made.data.bill, one=1)
    svm = CostWeightedSVMClassifier(C, standardize=standardize).fit(X, made.target)
    score = svm.decision_function(X)
    assert score[made.target == 1].mean() > score[made.target == 0].mean()


def test_copies_of_a_row_are_one_group_for_inner_folds():
    class Spy(LogisticRegressionClassifier):
        def _fit(self, sample):
            self.rows_per_group_ = np.bincount(sample.groups)
            super()._fit(sample)

    model = RebalancedClassifier(Spy(), "up").fit(np.arange(10)[:, None], np.arange(10) > 7)
    assert model.estimator_.rows_per_group_.tolist() == [1] * 8 + [4, 4]


@pytest.mark.parametrize(
    ("model", "setting", "value"),
    [
        (LINE, "C", 0),
        (SVM, "positive_cost", -1),
        (RBF, "n_centers", 0),
        (RBF, "placement", "random"),
        (WEIGHTED, "ratio", 0.5),
        (WEIGHTED, "method", "smote"),
        (TRANSFORMERS[0], "max_levels", 0),
        (TRANSFORMERS[2], "n_knots", 1),
    ],
)
def test_bad_settings_are_named(model, setting, value):
    with pytest.raises(ValueError, match=f"{setting} must"):
        clone(model).set_params(**{setting: value}).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=name)
def test_transformers_refuse_absurd_weights(transformer):
    with pytest.raises(ValueError, match="Weights count as rows"):
        clone(transformer).fit([[0], [1]], sample_weight=[1e150, 1e150])


@pytest.mark.filterwarnings("error")
def test_the_svm_charges_more_for_the_rarer_class_if_no_label_names_an_event():
    X, y = make_classification(200, 4, weights=[0.7], random_state=0)
    svm = CostWeightedSVMClassifier(positive_cost=5)
    words = clone(svm).fit(X, np.where(y, "south", "north"))
    assert np.allclose(words.decision_function(X), svm.fit(X, y).decision_function(X))
