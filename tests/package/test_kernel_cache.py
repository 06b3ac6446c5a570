"""The kernel cache stays out of the package, never serves stale code and is never fatal."""

import importlib
import sys
from pathlib import Path

import numba
import pytest
from kernels import new_kernel, run_cell

import kddnb
from kddnb import _runtime

SOURCES = {
    "far": "RATE = 2\n@kernel\ndef scale(x):\n    return RATE * x\n",
    "near": "from far import scale\n@kernel\ndef shift(x):\n    return scale(x) + 1\n",
    "top": "import near\n@kernel\ndef answer(x):\n    return near.shift(x)\n",
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kddnb"


@pytest.fixture
def run(tmp_path_factory, monkeypatch, cache):
    """Import three modules from a new folder; give `answer(10)` and whether it was cached."""

    def run(old="", new=""):
        folder = tmp_path_factory.mktemp("code")
        for name, source in SOURCES.items():
            source = "from kddnb._runtime import kernel\n" + source.replace(old, new)
            (folder / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)
        try:
            answer = importlib.import_module("top").answer
            result = answer(10), bool(answer.stats.cache_hits)
        finally:
            for name in SOURCES:
                sys.modules.pop(name, None)
        assert {path.suffix for path in folder.rglob("*.*")} <= {".py", ".pyc"}
        return result

    return run


def test_copies_of_the_code_share_a_cache_and_a_change_at_any_depth_renews_it(run):
    assert run() == (21, False)
    assert run() == (21, True)
    assert run("RATE = 2", "RATE = 3") == (31, False)
    assert run("RATE * x", "RATE + x") == (13, False)
    assert run("+ 1", "+ 5") == (25, False)
    assert run() == (21, True)


def test_a_damaged_file_is_compiled_again_and_mended(run, cache):
    run()
    for damage in (
        lambda _: b"",
        lambda data: data[:-100],
        lambda data: data[:900] + data[:899:-1],
    ):
        for path in cache.iterdir():
            path.write_bytes(damage(path.read_bytes()))
        assert run() == (21, False)
    assert run() == (21, True)


def test_a_failed_write_leaves_nothing_behind(run, cache, monkeypatch):
    def full_disk(path, content):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    assert run() == (21, False)
    assert list(cache.iterdir()) == []


def test_kernels_run_where_no_folder_can_be_made(run, cache):
    cache.parent.write_text("a file")
    assert run() == run() == (21, False)


def test_the_default_folder_is_outside_the_package_and_numba_keeps_its_own(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert not _runtime._cache_folder().is_relative_to(Path(kddnb.__file__).parent)
    assert numba.config.CACHE_DIR == ""


def test_every_kernel_is_described_without_an_address_or_a_path():
    """Either would differ in the next process or the next copy, and the cache would never hit."""
    for name in kddnb.__all__:
        getattr(kddnb, name)
    modules = [module for name, module in sys.modules.items() if name.startswith("kddnb.")]
    kernels = {v for m in modules for v in vars(m).values() if numba.extending.is_jitted(v)}
    assert len(kernels) > 20
    for kernel in kernels:
        description = repr(_runtime._describe(kernel, set()))
        assert " at 0x" not in description and ".py'" not in description, kernel


def test_an_edit_in_a_notebook_reaches_every_kernel_that_calls_it(tmp_path, monkeypatch):
    cells = [
        "import pytest\nfrom numba import TypingError\nfrom kddnb._runtime import kernel",
        "RATE = 2",
        "@kernel\ndef scale(x):\n    return RATE * x",
        "@kernel\ndef shift(x):\n    return scale(x) + 1",
        "@kernel\ndef answer(x):\n    return [shift(y) for y in (x,)][0]",
        "held = answer\nassert held(10) == 21",
        # A new kernel, or a name that none reads, costs no compiling.
        "code = answer.overloads.copy()\nx = 5\n@kernel\ndef twice(x):\n    return 2 * scale(x)",
        "assert twice(10) == 40 and answer(10) == 21 and answer.overloads == code",
        "@kernel\ndef scale(x):\n    return RATE + x\nassert held(10) == 13",
        "RATE = 5",
        "from kddnb._runtime import thread_map\nassert thread_map(answer, [10] * 4, 4) == [16] * 4",
        # An edit that cannot be compiled fails its callers, until it is mended.
        "def scale(x):\n    return x",
        "with pytest.raises(TypingError):\n    answer(10)",
        "scale = kernel(scale)",
        "assert answer(10) == 11",
        "import pickle\nassert pickle.loads(pickle.dumps(answer))(10) == 11",
    ]
    with new_kernel(tmp_path, monkeypatch) as notebook:
        for cell in cells:
            run_cell(notebook, cell)
