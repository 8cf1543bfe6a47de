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
from ...data.table_formats import TextTable, formatted
from ...wording import LANGUAGES, Message, catalogue, fill
from ...wording.templates import NAME_FIELDS
from .page import Block, Content


@cache
def _formats() -> dict[str, str]:
    """Each column's format."""
    columns = tomllib.loads(Path(__file__).with_name("formats.toml").read_text("utf-8"))
    return {column: style for style in columns for column in columns[style]}


class Words:
    """A figure has one heading and one format, and a name one label, wherever it stands.

    Pass names as the config spells them. They get their labels here, in the fields and columns
    that hold names, and in the charts that have a palette.
    """

    def __init__(self, language: str = "en", currency: str = "CNY") -> None:
        if language not in LANGUAGES:
            raise InputError(f"There is no language '{language}'. Choose {' or '.join(LANGUAGES)}.")
        self.language, self._text = language, catalogue(language)
        self._labels, self._styles = self._text["labels"], _formats()
        self.table_unit = int(self._text["say"]["table_unit"])
        """What an amount of money is divided by in a table or on an axis."""
        name = self.term(currency or "unknown_currency")
        self._units = {int(k): v.format(currency=name) for k, v in self._text["money"].items()}
        self._money = {"currency": name, "unit": self._units[self.table_unit]}

    def in_currency(self, currency: str) -> "Words":
        """The same words, for a run on another market."""
        return Words(self.language, currency).relabelled(self._labels)

    def relabelled(self, labels: Mapping[str, str]) -> Self:
        self._labels = self._labels | {**labels}
        return self

    def renaming(self, names: Mapping[str, str] | None, known: Iterable[str]) -> Self:
        """Takes the user's labels for some of the `known` names, which are those on the page."""
        names, known = names or {}, [*dict.fromkeys(known)]
        self.relabelled({old: new.strip() for old, new in names.items()})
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
        """The engine's messages, in this language."""
        return [self._labelled(Message.given(message)).text(self.language) for message in messages]

    def listed(self, items: Iterable[object]) -> str:
        return self("comma").join(map(str, items))

    def joined(self, items: Iterable[object]) -> str:
        """`listed`, as in a sentence: with "and" before the last."""
        *first, last = map(str, items)
        return self("last_comma").join(filter(None, (self.listed(first), last)))

    def heading(self, column: str, **values: object) -> str:
        return self._filled(f"columns.{column}", values)

    def figure(self, column: str, value: Any) -> str:
        style = self._styles.get(column, "")
        if style == "p" and value is not None and value < 0.001:
            return "<0.001"
        if style == "money" and value is not None:
            value, style = value / self.table_unit, ",.0f" if self.table_unit == 1 else ",.1f"
        # With `z`, a figure that rounds to zero has no sign.
        style = style and f"z{'.3f' if style == 'p' else style}"
        return formatted(value, style, self._text["say"]["undefined"])

    def figures(self, row: Mapping[Any, Any] | pd.Series, /, *columns: str) -> dict[str, str]:
        return {column: self.figure(column, row[column]) for column in columns}

    def span(self, column: str, low: float, high: float) -> str:
        """From one figure to the other, or just one where they read alike."""
        least, most = self.figure(column, low), self.figure(column, high)
        return least if least == most else self("range", low=least, high=most)

    def days(self, count: int) -> str:
        return self("a_day" if count == 1 else "count_of_days", count=count)

    def money(self, amount: float) -> str:
        """To three figures or more, in the largest of the language's units that it fills."""
        size = max(size for size in self._units if size <= max(round(abs(amount)), 1))
        amount /= size
        decimals = 0 if size == 1 else max(3 - len(f"{abs(amount):.0f}"), 0)
        digits = f"{amount:,.{decimals}f}"
        return f"{digits.rstrip('0').rstrip('.') if decimals else digits} {self._units[size]}"

    def table(self, frame: pd.DataFrame, /, *columns: str, **headings: str) -> TextTable:
        """`columns` of `frame` and its index, some perhaps under other `headings`.

        A column such as `alpha_interval` is made from `alpha_low` and `alpha_high`. One that is
        all zero or undefined is left out, unless its interval is shown.
        """

        def cell(row: Mapping[Any, Any], column: str) -> str:
            if (figure := column.removesuffix("_interval")) != column:
                return self.span(figure, row[f"{figure}_low"], row[f"{figure}_high"])
            return self._label(column, self.figure(column, row[column]))

        table = TextTable(
            [
                headings[column] if column in headings else self.heading(column)
                for column in columns
            ],
            [column.removesuffix("_interval") in self._styles for column in columns],
            [[cell(row, k) for k in columns] for row in frame.reset_index().to_dict("records")],
        )
        bounded = [
            at
            for at, column in enumerate(columns)
            if f"{column}_interval" in columns
            and not self._is_empty(table, columns.index(f"{column}_interval"))
        ]
        return self.without_empty_columns(table, *bounded)

    def without_empty_columns(self, table: TextTable, *spared: int) -> TextTable:
        """Less the columns that are zero or undefined in every row, but the first and `spared`."""
        places = range(len(table.headings))
        kept = [at for at in places if at in (0, *spared) or not self._is_empty(table, at)]
        headings, *rows = ([cells[at] for at in kept] for cells in (table.headings, *table.rows))
        return TextTable(headings, [table.numeric[at] for at in kept], rows)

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

    def _is_empty(self, table: TextTable, at: int) -> bool:
        cells = {row[at] for row in table.rows}
        if table.numeric[at]:
            return not any(re.search("[1-9]", cell) for cell in cells)
        return cells <= {self("undefined")}

    def _label(self, field: str, value: Any) -> Any:
        if isinstance(value, Message):
            return self._labelled(value)
        if not isinstance(value, str):
            return value
        return (
            self.name(value)
            if field in (*NAME_FIELDS, "spot")
            else self.term(value)
            if field == "source"
            else value
        )

    def _labelled(self, message: Message) -> Message:
        return replace(message, values={k: self._label(k, v) for k, v in message.values.items()})

    def _filled(self, code: str, values: Mapping[str, object]) -> str:
        labelled = {k: self._label(k, v) for k, v in values.items()}
        return fill(code, self.language, self._money | labelled)
