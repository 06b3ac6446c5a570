"""`kddnb evaluate` without a saved model: cross-validate several, or backtest them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kddnb.cli.console import say, shows_progress

if TYPE_CHECKING:
    import pandas as pd

    from kddnb.data.dataset import Dataset


MODELS = ["readable", "accurate", "stumps", "stack"]
PAPERS = MODELS[2:]


def _model(name: str, flags: dict[str, Any]) -> Any:
    from kddnb.ensemble.stacking import StackedLMTClassifier
    from kddnb.models.stumps import BoostedStumpsClassifier
    from kddnb.ranker import Ranker

    jobs = flags["jobs"]
    papers = {"stumps": BoostedStumpsClassifier, "stack": StackedLMTClassifier}
    return (
        papers[name](n_jobs=jobs)
        if name in papers
        else Ranker(name, n_jobs=jobs, **flags["settings"])
    )


def cross_validate(data: "Dataset", names: list[str], flags: dict[str, Any]) -> None:
    """Print the mean figures of each model, over the same folds."""
    from kddnb.model_selection.evaluation import evaluate

    if not flags["top"].is_percent:
        raise click.UsageError("Folds differ in size, so give --top as a share, like 20%.")
    top = flags["top"].number
    for name in names:
        model = _model(name, flags)
        folds = evaluate(model, data, None, flags["cv"], top=top, verbose=shows_progress())
        mean, spread = folds.mean(), folds.std().fillna(0)
        if name == names[0]:
            say(f"\n{'model':10}{'AUC':18}{f'lift at {100 * top:g}%':16}log loss")
        auc = f"{mean['auc']:.3f} +- {spread['auc']:.3f}"
        lift = f"{mean['lift']:.2f} +- {spread['lift']:.2f}"
        say(f"{name:10}{auc:18}{lift:16}{mean['log_loss']:.4f}")


def _save_plot(results: dict[str, "pd.DataFrame"], path: Path) -> None:
    from matplotlib.figure import Figure

    from kddnb._style import styled
    from kddnb.io.files import replacing
    from kddnb.model_selection.backtests import plot_backtest

    with styled(), replacing(path) as draft:
        figure = Figure((7.5, 3.2 * len(results)))
        for ax, name in zip(figure.subplots(len(results), squeeze=False)[:, 0], results):
            plot_backtest(results[name], ax).set_ylabel(f"the {name} model")
        figure.savefig(draft, format=path.suffix[1:], dpi=150, metadata={"Title": "kddnb backtest"})
    say(f"Wrote the plot to {path}")


def roll_forward(
    data: "Dataset", review: "pd.DataFrame | None", names: list[str], flags: dict[str, Any]
) -> None:
    """Print a backtest of each model."""
    from kddnb.data.columns import level_text
    from kddnb.model_selection.backtests import backtest, top_words
    from kddnb.model_selection.evaluation import feature_frame, for_features

    if review is None or "time" not in review:
        raise click.UsageError("--period and --plot need --time.")
    X, review = feature_frame(data), review.iloc[data.rows]
    options = {key: review.get(key) for key in ("time", "entity", "worth")}
    options |= {"gap": flags["gap"] or 0, "period": flags["period"], "top": flags["top"].number}
    options |= {"per_day": "day" in review, "sample_weight": data.weights, "groups": data.units}
    options |= {"pos_label": data.classes[data.positive], "verbose": shows_progress()}
    results = {}
    for name in names:
        model = for_features(_model(name, flags), data)
        results[name] = backtest(model, X, data.classes[data.y], **options)
        shown = results[name].drop(columns=["train_end", "lift"]).round(3).rename(level_text)
        words = top_words(flags["top"].number, review)
        say(f"\nBacktest of {name}. Precision is in the top {words}.")
        say(shown.reset_index().to_string(index=False))
        means = results[name][shown.columns[3:]].mean()
        say("Mean: " + ", ".join(f"{key} {mean:.3f}" for key, mean in means.items()))
    if flags["plot"]:
        _save_plot(results, flags["plot"])
