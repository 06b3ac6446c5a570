"""The `kddnb` program. A request to stop is treated like Ctrl-C, which clears drafts away."""

import gc
import signal
import sys
import threading
from collections import Counter
from functools import partial
from typing import Any

import click

from kddnb import __version__
from kddnb.cli.console import plain_speaking
from kddnb.cli.demo import demo
from kddnb.cli.evaluate import evaluate
from kddnb.cli.export import export
from kddnb.cli.fit import fit
from kddnb.cli.reproduce import reproduce
from kddnb.cli.review import monitor, recalibrate, revise
from kddnb.cli.score import score


def _stop_tidily(ctx: click.Context) -> None:
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        number = getattr(signal, name, None)  # Windows has only the first
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            before = signal.signal(number, lambda number, _: sys.exit(128 + number))
            ctx.call_on_close(partial(signal.signal, number, before))


def _refuse_repeats(ctx: click.Context, command: click.Command, args: list[str]) -> None:
    lenient = click.Context(command, ctx, resilient_parsing=True)  # click names other mistakes
    _, _, given = command.make_parser(lenient).parse_args(list(args))
    for option, times in Counter(given).items():
        if times > 1 and isinstance(option, click.Option) and not option.multiple:
            name = " or ".join([*option.opts, *option.secondary_opts])
            if option.secondary_opts or not option.is_flag:
                raise click.UsageError(f"{name} is given more than once, but takes one value.")


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            _refuse_repeats(ctx, command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        if threading.current_thread() is threading.main_thread():
            _stop_tidily(ctx)
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(200_000)  # importing and compiling make millions of objects, which last
        with plain_speaking():
            return super().invoke(ctx)


@click.group(
    "kddnb",
    cls=_Commands,
    commands=[demo, fit, score, evaluate, export, revise, recalibrate, monitor, reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """Rank customers or transactions with a model that a person can read."""
