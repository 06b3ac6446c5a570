"""`kddnb demo`: the whole job on made-up customers, beside the best that any model could do."""

import os
from pathlib import Path
from tempfile import mkdtemp

import click

from kddnb.cli.console import check_output, say, shows_progress
from kddnb.cli.fit import announce, fit_and_judge, report_on
from kddnb.cli.options import PATH

_REPORT = "kddnb-demo.html"


@click.command()
@click.option(
    "--report",
    type=PATH,
    metavar="FILE",
    default=_REPORT,
    help=f"Where to write the report.  [default: {_REPORT}]",
)
def demo(report: Path) -> None:
    """See it work on made-up customers."""
    if report == Path(_REPORT) and not os.access(".", os.W_OK):
        report = Path(mkdtemp(prefix="kddnb-")) / _REPORT
    check_output(report)
    say("These phone customers are made up. Which of them will leave?")
    from kddnb.datasets.made_up import make_customers
    from kddnb.deploy.labelled_files import LabelledTable
    from kddnb.io.outputs import check_replaces_own
    from kddnb.metrics.auc import auc
    from kddnb.metrics.lift import lift_at
    from kddnb.ranker import Ranker

    check_replaces_own(report, "report")
    may, june = make_customers(10_000, random_state=0), make_customers(10_000, random_state=1)
    labelled = LabelledTable(may.data, may.target.map({0: "stay", 1: "churn"}))
    ranker = Ranker(pos_label=announce(labelled), verbose=shows_progress())
    held, rows = fit_and_judge(ranker, labelled)
    if len(ranker.segments_) > 1:
        say(f"\nThe model's segments:\n{ranker}")

    ranks = ranker.rank(june.data)
    best = ranks.nsmallest(5, "rank").index
    shown = ranks.loc[best, ["rank", "score"]].round(3)
    shown["left"] = june.target.map({0: "no", 1: "yes"})
    shown["reason"] = ranker.reasons(june.data.loc[best], 1)["reason_1"]
    say("\nNext month's made-up customers, likeliest to leave first:")
    say(shown.to_string(index=False))
    say()
    for name, scores in {"This model": ranks["score"], "The true odds": june.probability}.items():
        area, lift = auc(june.target, scores), lift_at(june.target, scores)
        say(f"{name + ':':15} AUC {area:.3f}, lift at 20% {lift:.2f}")
    say()
    details = {"rows": rows, "training": True, "value": 60, "cost": 10}
    title = "Which made-up customers will leave?"
    report_on(ranker, held, report, title=title, wording="customers who leave", **details)
    say("On a table of your own: kddnb fit TABLE --target COLUMN --model model.json")
