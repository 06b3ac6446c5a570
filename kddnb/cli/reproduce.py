"""`kddnb reproduce`: rerun a paper's tables."""

from importlib import import_module
from pathlib import Path

import click

from kddnb.cli.console import say
from kddnb.cli.options import PATH, jobs_option


@click.command()
@click.argument("paper", type=click.Choice(["kdd", "ucsd"]))
@click.option(
    "--data", type=PATH, metavar="FOLDER", help="The contest's files.  [default: KDDNB_DATA]"
)
@click.option("--out", type=PATH, metavar="FOLDER", required=True, help="For results and figures.")
@jobs_option
def reproduce(paper: str, data: Path | None, out: Path, jobs: int | None) -> None:
    """Rerun a paper's tables on its contest's data.

    Writes figures, and results.csv with our figure beside the paper's for every cell.
    """
    if out.exists() and not out.is_dir():
        raise NotADirectoryError(f"--out must be a folder, and {out} is a file.")
    results = import_module(f"kddnb.papers.{paper}").reproduce(data, out, n_jobs=jobs or -1)
    say(f"Wrote {len(results):,} cells, ours beside the paper's, to {out / 'results.csv'}")
