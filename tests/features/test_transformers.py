"""What every transformer owes its users, alone and in front of a classifier."""

import contracts
import numpy as np
import pandas as pd
import polars as pl
import pytest
from contracts import frame, mixed_table
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from kddnb.features.extraction import FeatureExtractor, SparseBinarizer
from kddnb.features.imputation import MVRImputer
from kddnb.features.selection import RankedSelector, StepwiseSelector
from kddnb.models.auc_svm import AUCSVMClassifier

LINEAR = make_pipeline(SparseBinarizer(sparse_output=False), LogisticRegression())
TRANSFORMERS = [
    MVRImputer(add_indicator=True),
    FeatureExtractor(min_support=2),
    SparseBinarizer(sparse_output=False),
    RankedSelector(min_support=2),
    RankedSelector(ranking="gain_ratio", min_support=2),
    StepwiseSelector(LINEAR, "backward", n_features=10, cv=2),
]
each_transformer = pytest.mark.parametrize("transformer", TRANSFORMERS, ids=lambda t: repr(t)[:30])


@pytest.mark.parametrize(
    "transformer",
    [*TRANSFORMERS[:-1], SparseBinarizer(), StepwiseSelector(LINEAR, n_features=1, cv=2)],
    ids=lambda t: repr(t)[:30],
)
def test_sklearn_checks(transformer):
    contracts.passes_sklearn_checks(transformer)


@each_transformer
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_output_checks(transformer, check):
    getattr(estimator_checks, check)(type(transformer).__name__, clone(transformer))


@each_transformer
@pytest.mark.parametrize("fault", contracts.FAULTS + contracts.CALIBRATED, ids=lambda f: f.__name__)
def test_faults_in_a_pipeline(transformer, fault):
    constant = fault is contracts.a_constant_column_gives_the_base_rate
    if constant and isinstance(transformer, MVRImputer):
        with pytest.raises(ValueError, match="no columns"):  # it drops the only one
            fault(make_pipeline(transformer, AUCSVMClassifier()))
    else:
        fault(make_pipeline(transformer, AUCSVMClassifier()))


@each_transformer
def test_the_index_is_kept_and_the_input_is_not_touched(transformer):
    X, y = mixed_table()
    X.index = [f"row {i // 2}" for i in range(len(X))]
    before = X.copy()
    fitted = clone(transformer).set_output(transform="pandas").fit(X, y)
    result = fitted.transform(X)
    assert result.index.equals(X.index) and list(result) == list(fitted.get_feature_names_out())
    result.iloc[0, 0] = -1.0
    pd.testing.assert_frame_equal(X, before)
    assert fitted.transform(X[:0]).shape == (0, result.shape[1])


@each_transformer
def test_polars_in_and_out_with_text(transformer):
    X, y = mixed_table()
    expected = clone(transformer).set_output(transform="pandas").fit_transform(X, y)
    result = clone(transformer).set_output(transform="polars").fit_transform(pl.from_pandas(X), y)
    assert result.to_pandas().astype(str).equals(expected.astype(str))


@pytest.mark.parametrize(
    "transformer", TRANSFORMERS[:2] + TRANSFORMERS[3:], ids=lambda t: repr(t)[:30]
)
def test_dates_and_coded_categories_keep_their_kind(transformer):
    X, y = mixed_table()
    X["day"] = pd.Timestamp("2009-04-10 12:30:05") + pd.to_timedelta(np.arange(200), unit="D")
    X["zip"] = np.tile([7, 8, 9, 10], 50)
    result = clone(transformer).set_params(categorical=["zip"]).fit_transform(X, y)
    assert (result["day"] == X["day"]).all()
    assert result["zip"].dtype == "category" and (result["zip"] == X["zip"].astype(str)).all()


@pytest.mark.parametrize(
    "transformer", TRANSFORMERS[1:2] + TRANSFORMERS[3:5], ids=lambda t: repr(t)[:30]
)
def test_weights_equal_repeats(transformer):
    X, y = mixed_table()
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = clone(transformer).fit(X, y, sample_weight=weights)
    repeated = clone(transformer).fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    pd.testing.assert_frame_equal(weighted.transform(X), repeated.transform(X))
    facts = "indicators_" if isinstance(transformer, FeatureExtractor) else "scores_"
    pd.testing.assert_frame_equal(getattr(weighted, facts), getattr(repeated, facts))


@pytest.mark.parametrize(
    ("transformer", "named"),
    [
        (MVRImputer("knn"), "method"),
        (MVRImputer(few_gaps=5), "few_gaps"),
        (MVRImputer(thresholds=(3, 1)), "thresholds"),
        (MVRImputer(thresholds=3), "thresholds"),
        (FeatureExtractor(-1), "n_indicators"),
        (FeatureExtractor(min_support="many"), "min_support"),
        (SparseBinarizer(0), "max_levels"),
        (RankedSelector(0), "n_features"),
        (RankedSelector(ranking="g"), "ranking"),
        (RankedSelector(max_correlation=95), "max_correlation"),
        (StepwiseSelector(GaussianNB(), "up"), "direction"),
        (StepwiseSelector(GaussianNB(), tol=None), "tol"),
        (StepwiseSelector(SparseBinarizer()), "predict_proba"),
    ],
)
def test_a_bad_setting_is_named(transformer, named):
    with pytest.raises(ValueError, match=named):
        transformer.fit(frame(x=[1.0, 2, 3, 4]), [0, 0, 1, 1])
