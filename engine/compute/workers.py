"""This machine's worker processes, which joblib starts when first needed and then reuses."""

import atexit
import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from multiprocessing import resource_tracker
from typing import Any

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky import process_executor
from joblib.parallel import LokyBackend

from ...data import InputError

_GC_THRESHOLD = 100_000


def all_cores() -> int:
    return cpu_count()


def on_workers(calls: Sequence[partial[Any]], jobs: int) -> Iterator[Any]:
    """Each call's result, as it finishes. An error or Ctrl-C kills the calls that remain."""
    parallel = Parallel(
        # Not one for each call, or the pool would be resized at every step.
        min(jobs, max(len(calls), all_cores())),
        backend=_Backend(inner_max_num_threads=1),
        return_as="generator_unordered",
        batch_size=1,  # pyright: ignore[reportArgumentType]
        max_nbytes=None,
        initializer=_start_worker,
        initargs=_lifeline()[:1],
    )
    results: Any = None
    try:
        with _sigint_deferred():
            results = parallel(delayed(call)() for call in calls)
        for result in results:  # noqa: UP028 (`yield from` would close it, with a warning)
            yield result
    except BrokenProcessPool:
        raise InputError(
            "A worker died, perhaps for lack of memory, or in a crash of a class of your own. "
            "Try a lower `jobs=`."
        ) from None
    finally:
        if results is not None:
            with warnings.catch_warnings(action="ignore"):
                results.close()


class _Backend(LokyBackend):
    def abort_everything(self, ensure_ready: bool = True) -> None:
        """After killing the workers, loky's thread dies of a KeyError if a call was just sent."""
        hook, threading.excepthook = threading.excepthook, lambda _: None
        try:
            super().abort_everything(ensure_ready)
        finally:
            threading.excepthook = hook


@contextmanager
def _sigint_deferred() -> Iterator[None]:
    """Workers started inside never see Ctrl-C, and this process sees it once they have started."""
    received: list[int] = []
    with ExitStack() as restore:
        restore.callback(lambda: received and signal.raise_signal(signal.SIGINT))
        # A mask is not enough: another thread may take the signal, and Python raises it here.
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
            restore.callback(signal.signal, signal.SIGINT, handler)
        if sys.platform != "win32":
            # Starting the tracker unblocks SIGINT, so it must not be left to the first worker.
            resource_tracker.ensure_running()
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nobody writes to. Its far end closes when this process ends, however it does."""
    return multiprocessing.Pipe(duplex=False)


def _start_worker(lifeline: Any) -> None:
    # loky takes the late import of torch for a leak and replaces the worker, which makes a run
    # a third slower. It has no setting for that.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(_GC_THRESHOLD)
    # The parent waits for a worker's exit, most of which would be a search for cycles.
    atexit.register(gc.freeze)
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Any) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
