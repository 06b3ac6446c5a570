"""Talking to a terminal: results on standard output, and one line for each note or error.

Bad input raises ValueError, OSError or ImportError in the library. Any other exception is our
fault, and keeps its traceback. Each command imports the library only when it runs, so that --help
is quick.
"""

import errno
import gc
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click


def say(text: object = "", err: bool = False) -> None:
    """Print `text`, showing control codes and whatever the terminal cannot encode as escapes."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    bars = sys.modules.get("tqdm") if shows_progress() else None  # a bar steps aside for the text
    with bars.tqdm.external_write_mode() if bars else nullcontext():
        click.echo(shown.encode(encoding, "backslashreplace").decode(encoding), err=err)


def some(names: Iterable[object], most: int = 12) -> str:
    """The first few of `names`, and how many more there are."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if texts[most:] else "")


def shows_progress() -> bool:
    """Whether someone is watching, so that progress bars are worth drawing."""
    return sys.stderr.isatty()


_DETAILS = re.compile(r""" \((?:such as |['"]).*\)|('[^']*')|\d[\d.,]*""")

_OPTIONS = {"pos_label": "positive", "sample_weight": "weight", "groups": "group", "end": "until"}


def for_the_terminal(message: str) -> str:
    """`message`, with advice that suits the running command."""
    context = click.get_current_context(silent=True)
    if context is None:
        return message
    command: click.Command | None = context.command
    if isinstance(command, click.Group):  # an error has already left the command's own context
        command = command.get_command(context, context.invoked_subcommand or "")
    options = {option.name: option for option in command.params} if command else {}

    def as_flag(found: re.Match[str]) -> str:
        name, value = found.groups()
        option = options.get(_OPTIONS.get(name, name))
        if option is None:
            return found[0]
        if option.secondary_opts and value:
            return option.opts[0] if value == "True" else option.secondary_opts[0]
        return f"{option.opts[0]} {value}".strip()

    message = message.replace("kddnb.sampling_weights", "--sampling-weight")
    return re.sub(r"`(\w+)=([^`]*)`", as_flag, message)


def notes_given() -> dict[str, str]:
    """The notes that the running command has shown, under their gist."""
    context = click.get_current_context(silent=True)
    return {} if context is None else context.meta.setdefault("kddnb.notes", {})


@contextmanager
def plain_speaking() -> Iterator[None]:
    """Show each warning once, as a note, and turn expected errors into click's."""
    shown = notes_given()

    def show(message: Any, *details: Any, **more: Any) -> None:
        text = " ".join(str(message).split())
        if (gist := _DETAILS.sub(r"\1", text)) not in shown:  # quoted names stay in the gist
            shown[gist] = text
            say(f"Note: {for_the_terminal(text)}", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
        try:
            yield
        except BrokenPipeError:
            raise  # as from `| head`, which click ends quietly
        except click.UsageError as error:
            raise click.UsageError(" ".join(error.format_message().split())) from None
        except (ValueError, OSError, ImportError) as error:
            if (
                sys.platform == "win32"
                and error.args[:1] == (errno.EINVAL,)
                and not getattr(error, "filename", None)
            ):
                raise BrokenPipeError(errno.EPIPE, "closed") from error  # as Windows reports one
            message = for_the_terminal(" ".join(str(error).splitlines()))
            raise click.ClickException(message) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Try fewer rows or columns.") from error


@contextmanager
def importing() -> Iterator[None]:
    """Spare the collector from searching what the block imports, if it is the first to."""
    first = "pandas" not in sys.modules and gc.isenabled()
    if first:
        gc.disable()
    try:
        yield
    finally:
        if first:
            gc.freeze()
            gc.enable()


def announce_compiling() -> None:
    """Until the running command ends, say so, once, if numba has to compile anything."""
    from numba.core.event import Listener, install_listener

    class Announcer(Listener):
        said = False

        def on_start(self, event: Any) -> None:
            if not self.said:
                self.said = True
                say(
                    "This first run is slower: compiling the kernels, and caching them...", err=True
                )

        def on_end(self, event: Any) -> None:
            pass

    click.get_current_context().with_resource(install_listener("numba:compile", Announcer()))


def check_output(path: Path, *inputs: Path | None) -> None:
    """Refuse an output that cannot be written, or that would replace or join one of `inputs`."""
    for source in filter(None, inputs):
        if path.exists() and source.exists() and path.samefile(source):
            raise ValueError(f"Will not write {path}: it is one of the inputs.")
        if source.resolve() in path.resolve().parents:
            raise ValueError(f"Will not write {path}: it is inside the input folder.")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if path.is_file() or not (path.exists() or str(path) == "-"):
        if not path.resolve().parent.is_dir():
            raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
        if not os.access(path.resolve().parent, os.W_OK):
            raise PermissionError(f"Cannot write {path}: its folder is read-only.")
