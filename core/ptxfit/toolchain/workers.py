"""Python processes for work that would hold the interpreter's lock."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor


def start_workers(count: int) -> ProcessPoolExecutor:
    # A spawned Python would import from its current directory, which is often the workspace.
    os.environ["PYTHONSAFEPATH"] = "1"
    # A forked child can hang on a lock that another thread held, such as that of stdin.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count, context, initializer=_live_as_long_as_the_parent)


def stop_workers(pool: ProcessPoolExecutor) -> None:
    for child in multiprocessing.active_children():
        child.terminate()
    pool.shutdown(cancel_futures=True)


def _live_as_long_as_the_parent() -> None:
    def watch() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
