"""What `Ranker.monitor` returns: three tables, and a page that draws them."""

from dataclasses import dataclass
from functools import cached_property, partial
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from kddnb._style import label
from kddnb.additive.drift import FEWEST_ROWS
from kddnb.additive.fitted import Model
from kddnb.additive.monitoring import PERIODS, monitor_tables
from kddnb.data.target import per_row
from kddnb.deploy.pages import Page, picture, render, table_of
from kddnb.io.labels import as_classes


def _by_period(ax: Axes, lines: pd.DataFrame, title: str, unit: str) -> None:
    for name, values in lines.items():
        ax.plot(values.to_numpy(), "o-", ms=4, label=fill(label(str(name), 90), 42))
    step = -(-len(lines) // 6)
    names = [label(name.split("/")[0], 12) for name in lines.index[::step]]  # a week's first day
    ax.set_xticks(range(0, len(lines), step), names, rotation=30, ha="right")
    if unit == "PSI":
        ax.axhline(0.25, color="grey", ls=":")
    elif unit == "rate":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(
        title=title,
        ylabel=unit,
        ylim=(min(0.5, lines.min(axis=None)), 1) if unit == "AUC" else (0, 1.1 * ax.get_ylim()[1]),
    )
    if lines.shape[1] > 1:
        ax.figure.legend(fontsize="small", loc="outside lower left")


@dataclass(repr=False)
class Monitor(Page):
    """The stability of a model by period. `Ranker.monitor` describes the tables."""

    summary: pd.DataFrame
    columns: pd.DataFrame
    bins: pd.DataFrame

    def __repr__(self) -> str:
        return self.summary.select_dtypes("number").round(3).to_string(na_rep="")

    @property
    def problems(self) -> list[str]:
        """Those of the latest period with enough rows, and of the latest with enough outcomes."""
        found = []
        for size, kind in {"rows": "problem", "labelled": "outcome_problem"}.items():
            if size in self.summary:
                latest = self.summary[kind][self.summary[size] >= FEWEST_ROWS].tail(1)
                found += [f"Period {name}: {words}." for name, words in latest.items() if words]
        return found

    @cached_property
    def html(self) -> str:  # type: ignore[override]
        """The page."""
        summary, judged = self.summary, self.summary.query(f"rows >= {FEWEST_ROWS}").index
        latest = (judged if len(judged) else summary.index)[-1]
        columns = self.columns.loc[latest].sort_values("psi", ascending=False)
        moved = self.columns["psi"].unstack().loc[summary.index, columns.index[:4]]
        rates = summary.filter(["mean_score", "actual"]).rename(
            columns={"mean_score": "mean score"}
        )
        plots = [
            (summary[["psi"]], "Stability of the score", "PSI"),
            (moved, "The columns that have moved most", "PSI"),
            (rates, "Mean score" + " and actual rate" * ("actual" in rates), "rate"),
            (summary.filter(["auc"]), "AUC", "AUC"),
        ]
        drawn = [
            partial(_by_period, lines=a, title=b, unit=c)
            for a, b, c in plots
            if a.notna().any(axis=None)
        ]
        bins = dict(iter(self.bins.xs(latest).groupby("column")))
        return render(
            "monitor.html",
            title="Model monitor",
            monitor=self,
            latest=latest,
            fewest=FEWEST_ROWS,
            images=[picture(draw, height=3.6) for draw in drawn] if len(summary) > 1 else [],
            columns=columns,
            bins={
                name: bins[name].droplevel(0)
                for name in ["(score)", *columns.index]
                if name in bins
            },
            table_of=table_of,
        )


def monitored(
    model: Model, frame: pd.DataFrame, y: Any, weights: Any, by: Any, every: str
) -> Monitor:
    """What `Ranker.monitor` does, with the rows' `weights`."""
    if not (model.profile.spreads and len(frame)):
        raise ValueError("There is nothing to monitor: no rows, or a model that uses no column.")
    if isinstance(by, str) and by in PERIODS and by not in frame:
        times = [name for name, role in model.set_aside.items() if role == "time"]
        by, every = (times[0], by) if times else (by, every)
    cells = per_row(frame, np.full(len(frame), "all") if by is None else by, "by")
    if y is not None:
        labels = as_classes((given := per_row(frame, y, "y")).dropna(), list(model.classes))
        y = (labels == model.pos_label).astype(float).reindex(given.index).to_numpy()
    return Monitor(*monitor_tables(model, frame, y, weights, cells, every))
