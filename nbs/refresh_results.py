"""Recompute the committed results on the real tables, and rerun the pages that show them."""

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


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.argument("parts", nargs=-1, type=click.Choice(list(PREFIXES)))
def main(data, parts):
    parts = parts or list(PREFIXES)
    for part in parts:
        if part == "benchmarks":
            for name in notebooks(r"environ.{1,20}KDDNB_REFRESH"):
                run("jupyter", "execute", name, KDDNB_DATA=data, KDDNB_REFRESH="1")
            continue
        with TemporaryDirectory() as out:  # an old cache would not know of edits to the methods
            run(sys.executable, "-m", "kddnb", "reproduce", part, "--data", data, "--out", out)
            for path in Path(out).glob(f"{PREFIXES[part]}*.csv"):
                shutil.copy(path, NBS / "results")

    # A page asserts what its prose says, so new results can stop it. The others still run.
    pages = notebooks(READS_RESULTS, "|".join(PREFIXES[part] for part in parts))
    failed = [str(name) for name in pages if not succeeds("jupyter", "execute", "--inplace", name)]
    run("nbdev-clean")
    if failed:
        raise click.ClickException(
            f"The new results are saved, but these pages failed on them: {', '.join(failed)}."
        )


if __name__ == "__main__":
    main()
