"""What the last step found outside the journal, so that every later command reports the same."""

import datetime as dt
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ...wording import Message

FILE = "last-step.json"


@dataclass(frozen=True)
class LastStep:
    due: dt.date = dt.date.min
    """The session that it was to book through."""
    missing: list[Message] = field(default_factory=list)
    """What the data lacked, or the error that stopped it."""
    warnings: list[Message] = field(default_factory=list)

    @classmethod
    def read(cls, account: Path, booked: dt.date) -> Self:
        """Blank if the file is lost, or is not for that last booked day, as after a restore."""
        with suppress(OSError, ValueError, TypeError):
            through, due, *lists = json.loads((account / FILE).read_bytes())
            messages = ([*map(Message.from_json, group)] for group in lists)
            if through == str(booked):
                return cls(dt.date.fromisoformat(due), *messages)
        return cls()

    def content(self, booked: dt.date) -> bytes:
        lists = (
            [message.to_json() for message in group] for group in (self.missing, self.warnings)
        )
        return json.dumps([str(booked), str(self.due), *lists]).encode()
