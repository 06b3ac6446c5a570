"""A new Jupyter kernel for each notebook, without the seconds that its libraries take to load.

Kernels are forked from a process that has imported them, and nothing of kddnb's.
"""

import multiprocessing
import os
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from jupyter_client import BlockingKernelClient

_LIBRARIES = ["ipykernel.kernelapp", "warm_libraries"]
_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
_CONTEXT = multiprocessing.get_context("forkserver" if _CAN_FORK else "spawn")


def _serve(folder, file):
    from ipykernel.kernelapp import IPKernelApp

    os.chdir(folder)
    multiprocessing.set_start_method(None, force=True)
    # Two kernels that start at once can choose the same TCP port. Sockets in a folder cannot.
    sockets = [] if os.name == "nt" else ["--transport=ipc", f"--ip={file.parent / 'kernel'}"]
    IPKernelApp.launch_instance(["-f", str(file), "--HistoryManager.enabled=False", *sockets])


@contextmanager
def new_kernel(folder, monkeypatch):
    """The client of a kernel that works in `folder`, on one thread and without the real data."""
    for name in [name for name in os.environ if name.startswith("KDDNB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # the other cores are running other tests
    monkeypatch.setenv("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    if _CAN_FORK:
        _CONTEXT.set_forkserver_preload(_LIBRARIES)
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "kernel.json")
        process = _CONTEXT.Process(target=_serve, args=(folder, file))
        process.start()
        client = BlockingKernelClient()
        try:
            while not (file.exists() and file.read_text().rstrip().endswith("}")):
                assert process.is_alive(), "the kernel did not start"
                time.sleep(0.02)
            client.load_connection_file(str(file))
            client.start_channels(hb=False)
            client.wait_for_ready(timeout=120)
            yield client
        finally:
            client.stop_channels()
            process.kill()  # unloading the libraries takes longer than most cells
            process.join()


def run_cell(kernel, source):
    """The outputs of a cell, which must not fail."""
    messages = []
    reply = kernel.execute_interactive(source, timeout=600, output_hook=messages.append)["content"]
    assert reply["status"] == "ok", "\n".join([source, *reply.get("traceback", [])])
    shown = ("stream", "display_data", "execute_result")
    return [message["content"] for message in messages if message["msg_type"] in shown]
