"""The text of a page: sentences and labels from the catalogue, and formatted figures."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ...data import InputError
from ...data.table_formats import TextTable, as_text, formatted
from ...wording import LANGUAGES, Message, catalogue, fill
from ...wording.templates import NAME_FIELDS
from .page import Block, Content


@cache
def _formats() -> dict[str, str]:
    """Each column's format. With `z`, a figure that rounds to zero has no sign."""
    columns = tomllib.loads(Path(__file__).with_name("formats.toml").read_text("utf-8"))
    return {column: f"z{style}" for style in columns for column in columns[style]}


class Words:
    """A figure has one heading and one format, and a name one label, wherever it stands.

    Pass names as the config spells them. They get their labels here, in the fields and columns
    that hold names, and in the charts that have a palette.
    """

    def __init__(self, language: str = "en") -> None:
        if language not in LANGUAGES:
            raise InputError(f"There is no language '{language}'. Choose {' or '.join(LANGUAGES)}.")
        self.language, self._text = language, catalogue(language)
        self._labels, self._styles = self._text["labels"], _formats()

    def renaming(self, names: Mapping[str, str] | None, known: Iterable[str]) -> Self:
        """Takes the user's labels for some of the `known` names, which are those on the page."""
        names, known = names or {}, [*dict.fromkeys(known)]
        self._labels = self._labels | {old: new.strip() for old, new in names.items()}
        for old in names:
            if old not in known:
                raise InputError(
                    f"Nothing here is named '{old}'. The names are {', '.join(known)}."
                )
            if not self.name(old):
                raise InputError(f"The new name for '{old}' is empty.")
            if alike := [k for k in known if k != old and self.name(k) == self.name(old)]:
                raise InputError(f"'{old}' and '{alike[0]}' would both be '{self.name(old)}'.")
        return self

    def __call__(self, key: str, /, **values: object) -> str:
        """A sentence or a label, filled in."""
        return self._filled(f"say.{key}", values)

    def name(self, name: str) -> str:
        """The label of a strategy, a model, a model's variant, a series or a title."""
        model, *parts = name.split("/")
        if name in self._labels or not parts:
            return self._labels.get(name, name)
        is_variant = model in self._labels or all(part in self._text["terms"] for part in parts)
        return "/".join([self.name(model), *map(self.term, parts)]) if is_variant else name

    def term(self, name: str) -> str:
        """One of the engine's words, or `name` itself if it is none of them."""
        return self._text["terms"].get(name, name)

    def step(self, step: str) -> str:
        """A step of the engine's work, which may be a model's, as in `parity: forecast`."""
        model, _, stage = step.rpartition(": ")
        pattern, numbers = re.sub(r"\d+", "N", stage), re.findall(r"\d+", stage)
        label = self._text["terms"].get(f"step_{pattern}")
        text = label.format(*numbers) if label else self.term(stage)
        return self("in_run", run=model, text=text) if model else text

    def worded(self, messages: Iterable[Message | str]) -> list[str]:
        """What the engine had to tell."""
        return [self._labelled(Message.given(one)).text(self.language) for one in messages]

    def listed(self, items: Iterable[object]) -> str:
        return self("comma").join(map(str, items))

    def joined(self, items: Iterable[object]) -> str:
        """`listed`, as in a sentence: with "and" before the last."""
        *first, last = map(str, items)
        return self("last_comma").join(filter(None, (self.listed(first), last)))

    def heading(self, column: str) -> str:
        return self._text["columns"][column]

    def figure(self, column: str, value: object) -> str:
        return formatted(value, self._styles.get(column, ""), self("undefined"))

    def figures(self, row: Mapping[Any, Any] | pd.Series, /, *columns: str) -> dict[str, str]:
        return {column: self.figure(column, row[column]) for column in columns}

    def span(self, column: str, low: float, high: float) -> str:
        """From one figure to the other, or just one where they read alike."""
        least, most = self.figure(column, low), self.figure(column, high)
        return least if least == most else self("range", low=least, high=most)

    def days(self, count: int) -> str:
        return self("a_day" if count == 1 else "count_of_days", count=count)

    def money(self, yuan: float) -> str:
        """To three figures or more, in the largest of the language's units that it fills."""
        units = {int(size): unit for size, unit in self._text["money"].items()}
        size = max(size for size in units if size <= max(round(abs(yuan)), 1))
        amount = yuan / size
        decimals = 0 if size == 1 else max(3 - len(f"{abs(amount):.0f}"), 0)
        digits = f"{amount:,.{decimals}f}"
        return f"{digits.rstrip('0').rstrip('.') if decimals else digits} {units[size]}"

    def table(self, frame: pd.DataFrame, /, *columns: str, **headings: str) -> TextTable:
        """`columns` of `frame` and its index, some perhaps under other `headings`.

        A column such as `alpha_interval` is made from `alpha_low` and `alpha_high`.
        """
        shown = {
            name: (headings.get(name) or self.heading(name), self._styles.get(name, ""))
            for name in columns
        }
        for name in columns if len(frame) else ():
            if (figure := name.removesuffix("_interval")) != name:
                ends = frame[[f"{figure}_low", f"{figure}_high"]].to_numpy()
                frame = frame.assign(**{name: [self.span(figure, *pair) for pair in ends]})
                shown[name] = shown[name][0], "s"
        table = as_text(frame, shown, self("undefined"))
        rows = [[*map(self._label, shown, row)] for row in table.rows]
        return replace(table, rows=rows)

    def block(
        self,
        key: str,
        content: Content,
        /,
        *,
        folded: bool = False,
        half: bool = False,
        **values: object,
    ) -> Block:
        """`content` under the title, and over the note, that are filed under `key`."""
        note = self._filled(f"notes.{key}", values) if key in self._text["notes"] else ""
        return Block(self._filled(f"titles.{key}", values), content, note, folded, half)

    def _label(self, field: str, value: Any) -> Any:
        if isinstance(value, Message):
            return self._labelled(value)
        if not isinstance(value, str):
            return value
        return (
            self.name(value)
            if field in NAME_FIELDS
            else self.term(value)
            if field == "source"
            else value
        )

    def _labelled(self, message: Message) -> Message:
        return replace(message, values={k: self._label(k, v) for k, v in message.values.items()})

    def _filled(self, code: str, values: Mapping[str, object]) -> str:
        return fill(code, self.language, {k: self._label(k, v) for k, v in values.items()})
