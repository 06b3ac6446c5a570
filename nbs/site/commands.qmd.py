"""---
title: Command-line reference
description: Every command of kddnb, with its options
page-navigation: false
---"""

# nbdev runs this script when it builds the site, and takes what it prints as the page.

import re

import click

from kddnb.cli.main import main
from kddnb.cli.options import Command, reading_options

READING = click.command("any")(reading_options(lambda: None)).params


def as_markdown(text):
    text = re.sub(r"(?<=[a-z]),(?=[a-z])", ", ", " ".join(text.split()))  # so that a list can wrap
    return re.sub(r"--[a-z-]+", r"`\g<0>`", text)


def option_table(options, heading="Options"):
    lines = [f"| {heading} | Meaning |", "|--|---|"]
    for option in options:
        usage, meaning = option.get_help_record(click.Context(main))
        lines.append(f"| `{usage.replace('|', ' or ')}`{{.parameter}} | {as_markdown(meaning)} |")
    return "\n".join(lines)


def entry(command):
    usage = " ".join(command.collect_usage_pieces(click.Context(command)))
    shared = {option.name for option in READING}
    options = [param for param in command.params if isinstance(param, click.Option)]
    sections = {"Options": options}
    if isinstance(command, Command):
        sections = command.sections(click.Context(command))
    yield f"## `kddnb {command.name}` {{#{command.name}}}"
    yield f"```default\nkddnb {command.name} {usage}\n```"
    yield from map(as_markdown, command.help.split("\n\n"))
    for heading, section in sections.items():
        if listed := [
            option for option in section if option in options and option.name not in shared
        ]:
            yield option_table(listed, heading)
    if any(option.name in shared for option in options):
        yield "It also takes the [reading options](#reading-options)."


print("""This page is made from the commands themselves, so it says what `--help` says. An option
that takes `COLUMNS` can be repeated, or given a list with commas. See also the
[files](../guides/files.ipynb) that they read and write, and the
[size limits](../guides/limits.ipynb).
""")
for command in main.commands.values():
    print(*entry(command), "", sep="\n\n")
print("## Reading options", "Most files need none.", option_table(READING), sep="\n\n")
print("""
## Exit statuses

Results go to standard output. Progress, notes and errors go to standard error.

| Status | Meaning |
|-|---|
| 0 | Done |
| 1 | Bad input, a failed write, or Ctrl-C. No file is left partly written |
| 2 | The options were wrong |
| 129, 131, 143 | Stopped by `SIGHUP`, `SIGQUIT` or `SIGTERM` |""")
