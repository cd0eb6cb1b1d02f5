"""Processes to work on: this machine's, or a Dask cluster's."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from dustlaw.errors import InputError, needs_extra

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, KEPT_BYTES = -1, -3, 2**25


@cache
def keep_freed_memory() -> None:
    """Have glibc reuse temporary arrays' memory. Under Dask's settings, fits take twice as long."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        mallopt(M_MMAP_THRESHOLD, KEPT_BYTES)


def available_cores(jobs: int | None) -> int:
    """Return ``jobs``, or by default every core that this process may use."""
    if jobs is None:
        from loky import cpu_count

        return int(cpu_count())
    if jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    return jobs


def _follow_parent(parent: int, prepare: Callable[[], None] | None) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it was killed outright."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
    if prepare is not None:
        prepare()


@contextmanager
def local_pool(workers: int, prepare: Callable[[], None] | None = None) -> Iterator[Executor]:
    """Yield worker processes. loky's need no ``__main__`` guard, and take laws from a notebook."""
    from loky import ProcessPoolExecutor

    one_thread = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "1")
    pool = ProcessPoolExecutor(
        workers, initializer=_follow_parent, initargs=(os.getpid(), prepare), env=one_thread
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def dask_client(scheduler: str) -> Iterator[Any]:
    """Yield a client of the scheduler at an address, or named in a scheduler file."""
    with needs_extra("cluster"):
        from distributed import Client

    where = {"scheduler_file" if scheduler.endswith(".json") else "address": scheduler}
    if "scheduler_file" in where and not Path(scheduler).is_file():
        raise InputError(f"There is no scheduler file {scheduler}; has the scheduler started?")
    with Client(**where) as client:
        yield client


@contextmanager
def threads(jobs: int | None) -> Iterator[Executor]:
    """Yield threads for NumPy work, with BLAS held to one thread in each."""
    from threadpoolctl import threadpool_limits

    pool = ThreadPoolExecutor(available_cores(jobs))
    try:
        with threadpool_limits(1):
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)
