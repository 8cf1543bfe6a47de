"""What the last step found outside the journal, so that every later command tells the same."""

import datetime as dt
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ...data import Message

FILE = "last-step.json"


@dataclass(frozen=True)
class LastStep:
    due: dt.date = dt.date.min
    """The session that it was to book through."""
    missing: list[Message] = field(default_factory=list)
    """What the data lacked, or the error that stopped it."""
    warnings: list[Message] = field(default_factory=list)

    @classmethod
    def read(cls, account: Path) -> Self:
        """Blank if the file is lost, since the next step finds it all again."""
        with suppress(OSError, ValueError, TypeError):
            due, *lists = json.loads((account / FILE).read_bytes())
            return cls(dt.date.fromisoformat(due), *([*map(Message.from_json, k)] for k in lists))
        return cls()

    def content(self) -> bytes:
        lists = ([one.to_json() for one in own] for own in (self.missing, self.warnings))
        return json.dumps([str(self.due), *lists]).encode()
