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
PARTS = ("kdd", "ucsd", "benchmarks")


def run(*command, **variables):
    click.echo(" ".join(map(str, command)))
    env = {name: value for name, value in os.environ.items() if not name.startswith("KDDNB_")}
    if subprocess.run(command, cwd=NBS, env=env | variables).returncode:
        raise click.ClickException("That command failed.")


def notebooks(pattern):
    paths = sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
    return [
        path.relative_to(NBS)
        for path in paths
        if re.search(pattern, path.read_text(encoding="utf-8"))
    ]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(data, parts):
    for part in parts or PARTS:
        if part == "benchmarks":
            for name in notebooks(r"environ.{1,20}KDDNB_REFRESH"):
                run("jupyter", "execute", name, KDDNB_DATA=data, KDDNB_REFRESH="1")
            continue
        with TemporaryDirectory() as out:  # an old cache would not know of edits to the methods
            run(sys.executable, "-m", "kddnb", "reproduce", part, "--data", data, "--out", out)
            for path in Path(out).glob(f"{part}_*.csv"):
                shutil.copy(path, NBS / "results")
    for name in notebooks(r'\\"[\w./]*results[/\\]'):
        run("jupyter", "execute", "--inplace", name)
    run("nbdev-clean")


if __name__ == "__main__":
    main()
