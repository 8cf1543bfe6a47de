"""Why a strategy began late or never traded, and whether it asked for tomorrow."""

from collections import Counter
from dataclasses import dataclass

from ...wording import Message
from ..accounting.records import Event, Records
from .strategy_driver import LateStart

_LOOKED_AHEAD = "own.peeked"
ONGOING = ("own.warming_up", "own.never_traded", _LOOKED_AHEAD)
_FAILURES = ("refused", "lapsed")
_REMEDIES = {
    "events.odd_lot": "own.round_it",
    "events.short_of_cash": "own.leave_room",
    "own.sizer": "own.ask_for_more",
    "own.target": "own.ask_for_more",
}


@dataclass(frozen=True)
class Activity:
    """What a strategy did, besides what its records show."""

    late_start: LateStart | None
    warms_up: bool
    orders_given: int
    orders_waiting: int
    """At the end."""
    lookaheads: int

    def warnings(self, strategy: str, records: Records) -> list[Message]:
        late, messages = self.late_start, []
        if late:
            remedy = Message("own.import_earlier" if self.warms_up else "own.warm_up_is_off")
            values = {"strategy": strategy, "feed": late.feed, "remedy": remedy}
            if late.ended:
                messages.append(
                    Message.of("own.began_late", day=late.ended, bars=late.bars, **values)
                )
            else:
                messages.append(Message.of("own.warming_up", bars=late.bars_at_end, **values))
        if self.lookaheads:
            messages.append(Message.of(_LOOKED_AHEAD, strategy=strategy, count=self.lookaheads))
        has_traded = records.fills or records.positions
        if not (has_traded or (late and not late.ended and not self.orders_given)):
            messages.append(
                Message.of("own.never_traded", strategy=strategy, why=self._why(records))
            )
        return messages

    def tonight(self, strategy: str, records: Records) -> list[Message]:
        """The `warnings` that a paper account repeats. An order that merely waits needs none."""
        is_refused = any(event.kind == "refused" for event in records.events)
        wanted = (_LOOKED_AHEAD,) if self.orders_waiting and not is_refused else ONGOING
        return [message for message in self.warnings(strategy, records) if message.code in wanted]

    def _why(self, records: Records) -> Message:
        if failed := [event for event in records.events if event.kind in _FAILURES]:
            return _commonest("own.failed", failed)
        if self.orders_waiting:
            return Message.of("own.waiting", count=self.orders_waiting)
        if self.orders_given:
            return Message("own.cancelled")
        if fallbacks := [event for event in records.events if event.kind == "fallback"]:
            return _commonest("own.fell_back", fallbacks)
        return Message("own.no_order_after_warm_up" if self.warms_up else "own.no_order")


def _commonest(code: str, events: list[Event]) -> Message:
    """The cause that most of them share, with the first of those as its example."""
    causes = [event.reason.values.get("obstacle", event.reason).code for event in events]
    cause, count = Counter(causes).most_common(1)[0]
    first = events[causes.index(cause)]
    values = {"day": first.date, "instrument": first.instrument, "reason": first.reason}
    message = Message.of(code, count=count, **values)
    if cause in _REMEDIES:
        return Message.of("own.and_then", first=message, second=Message(_REMEDIES[cause]))
    return message
