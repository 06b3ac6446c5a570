"""Recompute the committed results on the real tables, then rerun and check their pages."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

NBS = Path(__file__).resolve().parent
PREFIXES = {"kdd": "kdd_", "ucsd": "ucsd_", "benchmarks": "benchmark_"}  # of each part's files
READS_RESULTS = r'\\"[\w./]*results[/\\]'  # a path in quotes, as a notebook's JSON spells it
PAGE_TEST = "../tests/book/test_notebooks.py::test_notebook_runs_and_leaves_the_results_alone"


def succeeds(*command, **variables):
    click.echo(" ".join(map(str, command)))
    env = {name: value for name, value in os.environ.items() if not name.startswith("KDDNB_")}
    return subprocess.run(command, cwd=NBS, env=env | variables).returncode == 0


def run(*command, **variables):
    if not succeeds(*command, **variables):
        raise click.ClickException("That command failed.")


def notebooks(*patterns):
    """The notebooks whose text matches every pattern."""
    for path in sorted(NBS.rglob("*.ipynb")):
        if ".ipynb_checkpoints" in path.parts:
            continue
        text = path.read_text(encoding="utf-8")
        if all(re.search(pattern, text) for pattern in patterns):
            yield path.relative_to(NBS)


def reproduce(part, data, out):
    """Copy one paper's results from `out`, after running it there unless it has finished."""
    if not (out / "results.csv").exists():
        run(sys.executable, "-m", "kddnb", "reproduce", part, "--data", data, "--out", out)
    for path in out.glob(f"{PREFIXES[part]}*.csv"):
        shutil.copy(path, NBS / "results")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.argument("parts", nargs=-1, type=click.Choice(list(PREFIXES)))
@click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True),
    help="Keep the papers' runs in this folder, and reuse those that are there. "
    "Delete it after you change a method.",
)
def main(data, parts, keep):
    parts = parts or list(PREFIXES)
    for part in parts:
        if part == "benchmarks":
            for name in notebooks(r"environ.{1,20}KDDNB_REFRESH"):
                run("jupyter", "execute", name, KDDNB_DATA=data, KDDNB_REFRESH="1")
            continue
        with TemporaryDirectory() as scratch:
            reproduce(part, data, Path(keep or scratch, part))

    pages = list(notebooks(READS_RESULTS, "|".join(PREFIXES[part] for part in parts)))
    failed = [str(name) for name in pages if not succeeds("jupyter", "execute", "--inplace", name)]
    run("nbdev-clean")
    checks = [f"{PAGE_TEST}[{name.as_posix()}]" for name in pages]
    agreed = succeeds(sys.executable, "-m", "pytest", "-q", *checks)
    if failed:
        raise click.ClickException(
            f"The new results are saved, but these pages failed on them: {', '.join(failed)}."
        )
    if not agreed:
        raise click.ClickException(
            "The new results are saved, but the prose of the pages that failed above disagrees."
        )


if __name__ == "__main__":
    main()
