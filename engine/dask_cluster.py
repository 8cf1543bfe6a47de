"""Runs the same tasks on a dask.distributed cluster, which needs no disk in common with us."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from ..data import InputError, Market, Source
from .code.versions import package_version
from .compute.parallel import Shared, executor

_CONNECT_SECONDS = 10

_PIECES = ("calendar", "days", "series")


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send decompositions, refits and backtests to a dask cluster, while inside this context.

    Parameters
    ----------
    address
        The scheduler's, such as "tcp://10.0.0.1:8786". None leaves the work on this machine.

    Examples
    --------
    >>> with cluster("tcp://127.0.0.1:8786"):  # doctest: +SKIP
    ...     result = run("if-hedge")
    """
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
        arguments, inputs = [], []
        for value in call.args:
            if isinstance(value, Shared):
                value, pieces = _in_pieces(value.whole)
                inputs += map(self._once, pieces)
            arguments.append(value)
        return self._task(partial(_on_worker, package_version(), call.func, arguments), inputs)

    def _once(self, value: object) -> Any:
        """A future for `value`, which a worker fetches the first time that it needs it.

        It is a task, not scattered data, so the scheduler can make it again if a worker dies.
        """
        if id(value) not in self._sent:
            self._sent[id(value)] = value, self._task(partial(_same, value), [])
        return self._sent[id(value)][1]

    def _task(self, function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *inputs, pure=False)


@dataclass(frozen=True)
class _Scattered:
    """Stands for an argument that travels apart from its task."""

    sources: list[Source] | None = None
    rest: dict[str, Any] = field(default_factory=dict)

    def whole(self, pieces: Iterator[Any]) -> Any:
        if self.sources is None:
            return next(pieces)
        calendar, days = next(pieces), next(pieces)
        return Market(calendar, days, {s: next(pieces) for s in self.sources}, **self.rest)


def _in_pieces(value: object) -> tuple[_Scattered, list[object]]:
    """A market goes series by series, since most of them are common to all stages."""
    if not isinstance(value, Market):
        return _Scattered(), [value]
    rest = {one.name: getattr(value, one.name) for one in fields(value) if one.name not in _PIECES}
    return _Scattered(list(value.series), rest), [
        value.calendar,
        value.days,
        *value.series.values(),
    ]


def _same(value: object) -> object:
    return value


def _on_worker(
    version: str, function: Callable[..., Any], arguments: list[Any], *shared: Any
) -> Any:
    from distributed import get_worker

    worker = get_worker()
    # torch's seed and thread count belong to the whole process.
    if worker.state.nthreads != 1:
        raise InputError(f"The worker {worker.address} has threads. Start it with --nthreads 1.")
    if package_version() != version:
        raise InputError(
            f"The worker {worker.address} has another version of Basisline or of its "
            "libraries. Install the same ones there."
        )
    pieces = iter(shared)
    return function(
        *(value.whole(pieces) if isinstance(value, _Scattered) else value for value in arguments)
    )
