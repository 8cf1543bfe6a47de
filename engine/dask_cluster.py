"""Runs the same tasks on a dask.distributed cluster, which needs no disk in common with us."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from ..data import InputError, Market, Source
from .cache import engine_version
from .parallel import Shared, executor

_CONNECT_SECONDS = 10


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Inside it, decompositions, refits and sweeps go to this scheduler. None changes nothing."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A cluster needs dask. In a clone, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No dask scheduler answers at '{address}' ({error}). Start one with: dask scheduler"
        ) from None
    token = executor.set(_Cluster(client).run)
    try:
        yield
    finally:
        executor.reset(token)
        client.close()


class _Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[int, tuple[object, Any]] = {}

    def run(self, calls: Sequence[partial[Any]]) -> Iterator[Any]:
        from distributed import KilledWorker, as_completed

        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise InputError("The cluster has no workers. Start some with: dask worker") from None
        futures = [self._submit(call) for call in calls]
        try:
            for future in as_completed(futures, loop=self._client.loop):
                yield future.result()
        except KilledWorker:
            raise InputError(
                "One task killed several workers in turn. Give them more memory and run again; "
                "what has finished is kept."
            ) from None
        finally:
            self._client.cancel(futures)

    def _submit(self, call: partial[Any]) -> Any:
        shared = [self._once(value.whole) for value in call.args if isinstance(value, Shared)]
        own = [_GAP if isinstance(value, Shared) else value for value in call.args]
        return self._task(partial(_on_worker, engine_version(), call.func, own), shared)

    def _once(self, value: object) -> Any:
        """A future for `value`, which a worker fetches the first time that it needs it.

        It is a task, not scattered data, so the scheduler can make it again if a worker dies. A
        market is sent series by series, since most of them are common to all stages.
        """
        if id(value) not in self._sent:
            if isinstance(value, Market):
                build = partial(_market, replace(value, series={}), list(value.series))
                future = self._task(build, [self._once(one) for one in value.series.values()])
            else:
                future = self._task(partial(_same, value), [])
            self._sent[id(value)] = value, future
        return self._sent[id(value)][1]

    def _task(self, function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *inputs, pure=False)


_GAP = ...


def _same(value: object) -> object:
    return value


def _market(empty: Market, sources: list[Source], *series: Any) -> Market:
    return replace(empty, series=dict(zip(sources, series, strict=True)))


def _on_worker(version: str, function: Callable[..., Any], own: list[Any], *shared: Any) -> Any:
    from distributed import get_worker

    worker = get_worker()
    # torch's seed and thread count belong to the whole process.
    if worker.state.nthreads != 1:
        raise InputError(f"The worker {worker.address} has threads. Start it with --nthreads 1.")
    if engine_version() != version:
        raise InputError(
            f"The worker {worker.address} has another version of Basisline or of its numeric "
            "libraries. Install the same ones there."
        )
    values = iter(shared)
    return function(*(next(values) if value is _GAP else value for value in own))
