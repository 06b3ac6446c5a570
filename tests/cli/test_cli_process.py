"""What only a real process shows: start-up, signals, a full disk and a read-only install."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from commands import OLD_SCORES, customers, read_scores, run

import kddnb
from kddnb.cli.console import plain_speaking

PACKAGE = Path(kddnb.__file__).parent
SCORE = "score m.json may.csv"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module", autouse=True)
def in_scratch(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("process")):
        customers().to_csv("may.csv", index=False)
        run("fit may.csv --target churn --id id --model m.json")
        run("score m.json may.csv --out expected.csv")
        yield


def process(line, first="", **variables):
    """`python -m kddnb line`, after the Python statements `first`."""
    script = f"{first}\nimport runpy\nrunpy.run_module('kddnb', run_name='__main__')"
    env = os.environ | {"PYTHONPATH": PACKAGE.parent} | variables
    command = [sys.executable, "-c", script, *line.split()]
    return subprocess.run(command, capture_output=True, text=True, env=env)


@pytest.mark.parametrize("line", ["--help", "fit --help", "--version"])
def test_help_needs_no_heavy_library(line):
    result = process(line, "import sys; sys.modules.update(numpy=None, numba=None)")
    assert result.returncode == 0 and "kddnb" in result.stdout


def test_an_error_is_one_line():
    result = process("fit absent.csv --target churn --model new.json")
    assert (result.returncode, result.stderr) == (1, "Error: absent.csv does not exist.\n")


def test_a_new_process_gives_the_same_scores_without_compiling_or_the_slow_imports():
    slow = ["matplotlib", "distributed", "sklearn", "scipy.stats"]
    result = process(
        f"{SCORE} --out scores.csv", f"import sys; sys.modules.update(dict.fromkeys({slow}))"
    )
    assert result.returncode == 0 and "compiling" not in result.stderr
    assert read_scores().equals(read_scores("expected.csv"))


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "kddnb", ignore=shutil.ignore_patterns("__pycache__"))
    for module in tmp_path.rglob("__init__.py"):
        (blocked := module.with_name("__pycache__")).touch()  # a file stops even the superuser
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    result = process(f"{SCORE} --out uncached.csv", PYTHONPATH=tmp_path, **homes)
    assert result.returncode == 0, result.stderr
    assert read_scores("uncached.csv").equals(read_scores("expected.csv"))
    assert not list(tmp_path.rglob("*.nbi"))


STOP_AFTER_WRITING = """
import signal
from kddnb.io import writing
write = writing._write_csv
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
writing._write_csv = lambda frames, *rest: (write([next(frames)], *rest), signal.raise_signal({}))
"""


@posix_only
@pytest.mark.parametrize(
    ("name", "status"), [("SIGINT", 1), ("SIGHUP", 129), ("SIGTERM", 143), ("SIGKILL", -9)]
)
def test_a_signal_in_mid_write_leaves_the_old_file_whole(name, status, tmp_path):
    (out := tmp_path / "scores.csv").write_text(OLD_SCORES)
    first = STOP_AFTER_WRITING.format(int(getattr(signal, name)))
    result = process(f"{SCORE} --out {out}", first, TMPDIR=tmp_path)
    assert result.returncode == status and "Traceback" not in result.stderr
    assert out.read_text() == OLD_SCORES
    assert len(list(tmp_path.iterdir())) == 1 + (name == "SIGKILL")  # its draft


@posix_only
def test_a_full_temporary_folder_is_named(tmp_path):
    (out := tmp_path / "scores.csv").write_text(OLD_SCORES)
    first = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    result = process(f"{SCORE} --out {out}", first, TMPDIR=tmp_path, PYTHONDONTWRITEBYTECODE="1")
    assert result.returncode == 1 and f"Error: No room in {tmp_path}" in result.stderr
    assert out.read_text() == OLD_SCORES and list(tmp_path.iterdir()) == [out]


def test_a_command_takes_the_short_help_flag():
    line = [sys.executable, "-m", "kddnb", "fit", "-h"]
    assert "--target" in subprocess.run(line, capture_output=True, text=True, check=True).stdout


def test_a_closed_pipe_is_quiet_as_windows_reports_it(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(BrokenPipeError), plain_speaking():
        raise OSError(errno.EINVAL, "Invalid argument")
