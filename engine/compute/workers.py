"""This machine's worker processes. They start when first needed, and last between jobs."""

import atexit
import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor, process_executor

_IDLE_SECONDS = 300
_OBJECTS_A_COLLECTION = 100_000
_ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "NUMBA_NUM")
}


class _Workers:
    """Each has a queue of its own, so no call waits behind a worker that is still starting."""

    def __init__(self) -> None:
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._lock, self._loading = threading.Lock(), list[Future[Any]]()

    def greet(self, number: int) -> tuple[ProcessPoolExecutor, Future[Any]]:
        """That worker, and its answer to a first call. One that died while idle is replaced."""
        with self._lock:
            if pool := self._pools.get(number):
                with suppress(process_executor.BrokenProcessPool):
                    return pool, pool.submit(int)
            self._pools[number] = pool = ProcessPoolExecutor(
                1,
                timeout=_IDLE_SECONDS,
                initializer=_start_worker,
                initargs=_lifeline()[:1],
                env=_ONE_THREAD,
            )
            with _interrupts_held():
                return pool, pool.submit(int)

    @contextmanager
    def loading(self, load: Callable[[], object]) -> Iterator[None]:
        """The first worker runs `load` meanwhile. The end does not wait for that."""
        self._loading.append(self.greet(0)[0].submit(load))
        try:
            yield
        finally:
            if not self._loading.pop().done():
                self.kill()

    def are_ready(self) -> bool:
        return bool(multiprocessing.active_children()) and all(f.done() for f in self._loading)

    def has_started(self, number: int) -> bool:
        return number in self._pools

    def kill(self) -> None:
        with self._lock:
            while self._pools:
                self._pools.popitem()[1].shutdown(kill_workers=True)


workers = _Workers()


def all_cores() -> int:
    return cpu_count()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker that is started inside never sees Ctrl-C, even while it loads."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nobody writes to. Its far end closes when this process ends, however it does."""
    return multiprocessing.Pipe(duplex=False)


def _start_worker(lifeline: Any) -> None:
    """Also stops joblib's watch for leaks, for which it has no setting.

    It takes the late import of torch for one and replaces the worker, which costs seconds.
    """
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    # The parent waits for a worker's exit, most of which would be a search for cycles.
    atexit.register(gc.freeze)
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Any) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
