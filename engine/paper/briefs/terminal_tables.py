"""The orders as the table that a user's trading terminal imports, described in TOML."""

import codecs
import csv
import datetime as dt
import io
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from string import Formatter
from typing import Annotated, Self

from pydantic import Field, model_validator

from ....data import InputError, Settings
from ....data.errors import suggest
from ....data.files import decoded
from ....data.table_formats import escape_formula
from ...execution.order_sheet import waits
from .sheet import Row

# An import sends its rows at once, so each time of day has its own file.
_SENT_AT = {"auction": "auction", "market": "open", "limit": "open", "close": "close"}
_CODED = {
    "side": ("buy", "sell"),
    "effect": ("open", "close"),
    "action": ("buy-open", "buy-close", "sell-open", "sell-close"),
    "flag": ("hedge", "speculation"),
    "exchange": (),
    "type": tuple(_SENT_AT),
}
_SAMPLE_ORDER = {
    **dict.fromkeys((*_CODED, "order_id", "linked", "strategy", "instrument", "reason"), ""),
    **{"date": dt.date.min, "session": dt.date.min, "lots": 1, "price": 1.0, "amount": 1.0},
}


class Terminal(Settings):
    columns: dict[str, str] = Field(min_length=1)
    """Each heading, in order, with the text of its cells. The order's fields stand in braces, with
    an optional Python format, as in `{session:%Y%m%d}`."""
    codes: dict[str, dict[str, str]] = Field(default_factory=dict)
    """What to write for each value of the fields `side`, `effect`, `action`, `flag`, `exchange` and
    `type`."""
    encoding: str = "utf-8-sig"
    """The file's text encoding, such as `"gbk"`."""
    delimiter: Annotated[str, Field(pattern=r"^[,;|\t ]$")] = ","
    """The character between cells: a comma, a semicolon, a vertical bar, a tab or a space."""
    headings: bool = True
    """Whether the first row has the headings."""
    extension: Annotated[str, Field(pattern=r"^[A-Za-z]{1,8}$")] = "csv"
    """The ending of the file's name, without the dot."""
    exchanges: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The exchanges whose orders the terminal takes. By default they are those of the futures."""
    strategy: str | None = None
    """The strategy whose orders are written. By default it is the one that the report leads
    with."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.parse(tomllib.loads(decoded(path.name, path.read_bytes())))
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"It is not valid TOML: {error}. Headings and cells need double quotes."
            ) from None

    @model_validator(mode="after")
    def _usable(self) -> Self:
        texts = [*self.columns, *self.columns.values()]
        texts += [code for table in self.codes.values() for code in table.values()]
        try:
            "".join(texts).encode(self.encoding)
        except LookupError:
            raise ValueError(f"'{self.encoding}' is no encoding. Try gbk or utf-8") from None
        except UnicodeError:
            raise ValueError(f"{self.encoding} cannot hold the headings or codes") from None
        used = {name for cell in self.columns.values() for name in _fields(cell)}
        for name, table in self.codes.items():
            if name not in _CODED:
                raise ValueError(f"'{name}' takes no codes. {suggest(name, _CODED)}")
            if name not in used:
                raise ValueError(f"no column has {{{name}}}, so its codes would not be used")
            for value in table.keys() - _CODED[name] if _CODED[name] else ():
                raise ValueError(f"{name} is never '{value}'. {suggest(value, _CODED[name])}")
        return self

    def tables(self, orders: Iterable[Row], language: str) -> dict[str, bytes]:
        """By the time of day to import each, for orders that it `takes`."""
        cells = defaultdict[str, list[list[str]]](list)
        for order in orders:
            values = self._values(order, language)
            cells[_SENT_AT[order["type"]]].append(
                [cell.format_map(values) for cell in self.columns.values()]
            )
        return {time: self._file(rows) for time, rows in cells.items()}

    def takes(self, order: Row) -> bool:
        """Not one that waits for something, since an import would send it at once."""
        is_routed = order["exchange"] in self.exchanges if self.exchanges else order["flag"]
        return bool(is_routed and order["price"]) and not waits(order["type"], order["reason"])

    def _values(self, order: Row, language: str) -> Row:
        values = {name: "" if value is None else value for name, value in order.items()}
        values |= {name: dt.date.fromisoformat(order[name]) for name in ("date", "session")}
        values["instrument"] = order["code"]
        values["action"] = f"{order['side']}-{order['effect']}"
        values["reason"] = escape_formula(order["reason"].text(language))
        values["strategy"] = escape_formula(order["strategy"])
        for name, codes in self.codes.items():
            if values[name] and values[name] not in codes:
                raise InputError(f"[codes.{name}] has no code for '{values[name]}'.")
            values[name] = codes.get(values[name], "")
        return values

    def _file(self, rows: list[list[str]]) -> bytes:
        writer = csv.writer(text := io.StringIO(), delimiter=self.delimiter)
        writer.writerows([[*self.columns]] * self.headings + rows)
        # All else was checked, so only a name or a reason can lose a character.
        return codecs.encode(text.getvalue(), self.encoding, "replace")


def _fields(cell: str) -> list[str]:
    """Raises ValueError unless the cell's text can be filled in."""
    if cell in _SAMPLE_ORDER:
        raise ValueError(f'"{cell}" would be written as it is. For the field, write "{{{cell}}}"')
    parts = [part for part in Formatter().parse(cell) if part[1] is not None]
    for _, name, style, _ in parts:
        if name not in _SAMPLE_ORDER or "{" in str(style):
            raise ValueError(f"an order has no field '{name}'. {suggest(str(name), _SAMPLE_ORDER)}")
    try:
        cell.format_map(_SAMPLE_ORDER)
    except ValueError as error:
        raise ValueError(f'"{cell}" has a format that does not fit: {error}') from None
    return [str(part[1]) for part in parts]
