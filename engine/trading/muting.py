"""Keeps a strategy from printing again what it printed on earlier evenings."""

import datetime as dt
import logging
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any


@dataclass
class _MutedStream:
    """One stream for the whole run, since a strategy may keep hold of it."""

    stream: Any
    is_muted: bool = False

    def write(self, text: str) -> int:
        return len(text) if self.is_muted else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def muted_on(days: Collection[dt.date]) -> Iterator[Callable[[dt.date], None]]:
    """Drops what is printed or logged on those days, and before them. Yields a daily hook."""
    if not days:
        yield lambda _: None
        return
    streams: list[Any] = [_MutedStream(sys.stdout), _MutedStream(sys.stderr)]
    usual = logging.root.manager.disable

    def on_day(day: dt.date) -> None:
        if (is_muted := day in days) != streams[0].is_muted:
            logging.disable(logging.CRITICAL if is_muted else usual)
            for stream in streams:
                stream.is_muted = is_muted

    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        on_day(min(days))
        try:
            yield on_day
        finally:
            on_day(dt.date.max)
