"""Saves a built-in strategy and its broker after an evening's orders, and goes on from there."""

import datetime as dt
from collections.abc import Container
from typing import Any, NamedTuple

from ...strategies.desk import DeskStrategy
from ..accounting.instruments import Instruments
from ..execution.plain_data import as_text, from_text
from .broker import Broker


class SavedState(NamedTuple):
    day: dt.date
    text: str


class Resuming(NamedTuple):
    """Where a replay begins, if not on the first day, and the evenings whose states are wanted."""

    state: SavedState | None = None
    wanted: Container[dt.date] = ()


class Saver:
    def __init__(self, resuming: Resuming, instruments: Instruments) -> None:
        state, self._wanted = resuming
        self._memory: dict[str, Any] = from_text(state.text, instruments) if state else {}
        self.feeds: list[str] = self._memory["broker"]["sessions"]["feeds"] if state else []
        """All that the account had held by then."""
        self.states: list[SavedState] = []

    def restore(self, strategy: DeskStrategy, broker: Broker) -> None:
        if self._memory:
            broker.recall(self._memory["broker"])
            strategy.recall(self._memory["strategy"])

    def after(self, day: dt.date, strategy: DeskStrategy, broker: Broker) -> None:
        """Until its first trade a strategy is replayed, since all its days tell why it has none."""
        if day in self._wanted and (replay := broker.replay) and replay.is_final:
            records = replay.sessions.account.records
            if self._memory or records.fills or records.positions:
                memory = {"broker": broker.memory(), "strategy": strategy.memory()}
                self.states.append(SavedState(day, as_text(memory, broker.rules, day)))
