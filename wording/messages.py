"""A message is a code with values. It gets words only where it is shown.

Run folders and journals store codes and values, so a released code must stay in the catalogues.
"""

import datetime as dt
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Self

import numpy as np

from .advice import for_shell
from .templates import fill

_VERBATIM = ""


@dataclass(frozen=True)
class Message:
    """A sentence as a code with values, which gets its words only when it is shown.

    The values are text, numbers, other messages, or tuples of those.

    Examples
    --------
    >>> Message.from_json('{"_": "events.hedge_ratio", "ratio": 0.5}').text()
    'hedge ratio 0.50'
    """

    code: str
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, code: str, /, **values: Any) -> Self:
        return cls(code, {name: _storable(value) for name, value in values.items()})

    @classmethod
    def given(cls, text: "str | Message") -> "Message":
        """A user's own text stays as it is, in every language."""
        return text if isinstance(text, Message) else cls.of(_VERBATIM, text=str(text))

    @classmethod
    def joined(cls, code: str, parts: Iterable[Self]) -> Self:
        """By the words of `code`, which stand between a `first` and a `second`."""
        return reduce(lambda first, second: cls.of(code, first=first, second=second), parts)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a stored message.

        Parameters
        ----------
        text : str
            A cell of the column `message`, in a run's `fills` or `events`.
        """
        return json.loads(text, object_hook=lambda values: cls.of(values.pop("_"), **values))

    def to_json(self) -> str:
        return json.dumps(self, default=lambda m: {"_": m.code, **m.values}, ensure_ascii=False)

    def text(self, language: str = "en") -> str:
        """Put it in words, with any advice as terminal commands and options.

        Parameters
        ----------
        language : {"en", "zh"}
            The language of the words.
        """
        filled = self._filled(language)
        return filled if self.code == _VERBATIM else for_shell(filled)

    def __str__(self) -> str:
        """In English, with any advice in Python's terms."""
        return self._filled("en")

    def _filled(self, language: str) -> str:
        if self.code == _VERBATIM:
            return self.values["text"]
        values = {name: _as_text(value, language) for name, value in self.values.items()}
        return fill(self.code, language, values)


def _storable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_storable, value))
    if isinstance(value, dt.date | np.datetime64):
        return str(value)[:10]
    return value.item() if isinstance(value, np.generic) else value


def _as_text(value: Any, language: str) -> Any:
    if isinstance(value, tuple):
        comma = fill("say.comma", language, {})
        return comma.join(str(_as_text(item, language)) for item in value)
    return value._filled(language) if isinstance(value, Message) else value
