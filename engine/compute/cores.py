"""Deals calls out to this machine's workers, and to this process, as each becomes free."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from copy import deepcopy
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from ...data import InputError
from .workers import workers

Result = TypeVar("Result")

# With more cores than this, keeping the workers fed is a job in itself.
_FEW_CORES = 4
_NOT_WORTH_A_START_SECONDS = 0.1
# Windows does not let Ctrl-C end a wait that has no limit.
_WAIT_SECONDS = 0.5


class Dealer(Generic[Result]):
    """`send` makes a call fit to be sent. If this process `helps`, no work waits for a start."""

    def __init__(
        self,
        calls: Sequence[partial[Result]],
        send: Callable[[partial[Result]], partial[Result]],
        jobs: int,
        helps: bool,
    ) -> None:
        self._waiting, self._send, self._helps = deque(calls), send, helps
        self._jobs, self._left = min(jobs, len(calls)), len(calls)
        self._keeps_helping = helps and jobs <= _FEW_CORES
        self._finished: SimpleQueue[Future[Result]] = SimpleQueue()
        self._has_worker, self._is_over = threading.Event(), threading.Event()

    def results(self) -> Iterator[Result]:
        # A worker's second call travels while it works on its first, until few are left.
        for spare in (0, self._jobs):
            for number in range(self._jobs - self._keeps_helping):
                threading.Thread(target=self._feed, args=(number, spare), daemon=True).start()
        try:
            while self._left:
                result = self._next()
                self._left -= 1
                yield result
        except BrokenProcessPool:
            raise InputError(
                "A worker died, perhaps for want of memory, or in a crash of a class of your own. "
                "Try fewer --jobs."
            ) from None
        finally:
            self._is_over.set()
            self._waiting.clear()
            if self._left:
                workers.kill()

    def _next(self) -> Result:
        is_free = self._keeps_helping or (self._helps and not self._has_worker.is_set())
        if is_free and self._finished.empty() and (call := self._take()):
            # It may fill caches in its objects, while another thread is pickling them.
            return deepcopy(call)()
        while True:
            with suppress(Empty):
                return self._finished.get(timeout=_WAIT_SECONDS).result()

    def _take(self, spare: int = 0) -> partial[Result] | None:
        with suppress(IndexError):
            return self._waiting.popleft() if len(self._waiting) > spare else None

    def _feed(self, number: int, spare: int) -> None:
        if self._helps and not workers.has_started(number):
            self._is_over.wait(_NOT_WORTH_A_START_SECONDS)
        if len(self._waiting) <= spare:
            return
        try:
            worker, answer = workers.greet(number)
            answer.result()
            self._has_worker.set()
            while call := self._take(spare):
                (sent := worker.submit(self._send(call))).result()
                self._finished.put(sent)
        except BaseException as error:
            (failure := Future[Any]()).set_exception(error)
            self._finished.put(failure)
