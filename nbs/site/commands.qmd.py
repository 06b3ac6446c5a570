"""---
title: Command-line reference
description: Every command of kddnb, with its options
page-navigation: false
---"""

# nbdev runs this script when it builds the site, and takes what it prints as the page.

import re

import click

from kddnb.cli.main import main
from kddnb.cli.options import reading_options

READING = click.command("any")(reading_options(lambda: None)).params


def as_markdown(text):
    text = re.sub(r"(?<=[a-z]),(?=[a-z])", ", ", " ".join(text.split()))  # so that a list can wrap
    return re.sub(r"--[a-z-]+", r"`\g<0>`", text)


def option_table(options):
    lines = ["| Option | Meaning |", "|--|---|"]
    for option in options:
        usage, meaning = option.get_help_record(click.Context(main))
        lines.append(f"| `{usage.replace('|', ' or ')}`{{.parameter}} | {as_markdown(meaning)} |")
    return "\n".join(lines)


def entry(command):
    usage = " ".join(command.collect_usage_pieces(click.Context(command)))
    options = [param for param in command.params if isinstance(param, click.Option)]
    shared = {option.name for option in READING}
    own = [option for option in options if option.name not in shared]
    yield f"## `kddnb {command.name}` {{#{command.name}}}"
    yield f"```default\nkddnb {command.name} {usage}\n```"
    yield from map(as_markdown, command.help.split("\n\n"))
    yield option_table(own)
    if own != options:
        yield "It also takes the [reading options](#reading-options)."


print("""This page is made from the commands themselves, so it says what `--help` says. An option
that takes `COLUMNS` can be repeated, or given a list with commas. See also the
[exit statuses](../internals/cli/main.ipynb) and the [size limits](../guides/limits.ipynb).
""")
for command in main.commands.values():
    print(*entry(command), "", sep="\n\n")
print("## Reading options", "Most files need none.", option_table(READING), sep="\n\n")
