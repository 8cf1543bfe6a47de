"""A row of a broker's file, and its cells as figures."""

import datetime as dt
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...data import InputError
from ...data.exchange.codes import normal_code
from ...data.reading.dates_numbers import date_of, number_of
from ...data.reading.headings import Ranking, columns_under
from ...data.reading.lines import Line
from ...data.text import normalize_text

_SIDES = {
    **dict.fromkeys(("买", "买入", "买方", "多", "多头", "多仓", "b", "buy", "long"), 1),
    **dict.fromkeys(("卖", "卖出", "卖方", "空", "空头", "空仓", "s", "sell", "short"), -1),
}
_TOTAL = re.compile(r"共(\d+)条|[合小总]计|total")
_MOST = 1e15


@dataclass(frozen=True)
class Row:
    line: Line
    columns: Mapping[str, int]

    def text(self, field: str) -> str:
        return self.line.cells.get(self.columns.get(field, -1), "")

    def number(self, field: str, blank: float | None = None) -> float:
        """`blank` stands for an empty cell or a dash, if one is allowed."""
        if blank is not None and not self.text(field).strip("-\u2014"):
            return blank
        value = number_of(self.text(field), "point")
        if not abs(value) < _MOST or "%" in self.text(field):
            raise self.fault(field, "a number")
        return value

    def whole(self, field: str, blank: float | None = None) -> int:
        if (value := self.number(field, blank)) != math.floor(value):
            raise self.fault(field, "a whole number")
        return int(value)

    def code(self, field: str) -> str:
        if not (code := normal_code(self.text(field))):
            raise self.fault(field, "a code, such as IF2409")
        return code

    def side(self) -> int:
        if not (sign := _SIDES.get(bare(self.text("side")))):
            raise self.fault("side", "买 or 卖, or buy or sell")
        return sign

    def date(self, usual: dt.date) -> dt.date:
        if not (date := date_of(self.text("date")) if "date" in self.columns else usual):
            raise self.fault("date", "a date, such as 2024-09-02")
        return date

    def fault(self, field: str, expected: str) -> InputError:
        found = repr(self.text(field)[:40]) if self.text(field) else "blank"
        return InputError(f"{self.line}: the {field} is {found}, but must be {expected}.")


def bare(text: str) -> str:
    """Without spaces, slashes, or a unit in brackets."""
    return re.sub(r"\(.*?\)|[\s/_]", "", normalize_text(text))


def total_in(line: Line) -> re.Match[str] | None:
    """If it sums up a table. The first group is the count of rows, where one is given."""
    return _TOTAL.match(bare(next(iter(line.cells.values()))))


def first_columns(line: Line, ranking: Ranking) -> dict[str, int]:
    """The line read as headings, where a repeated one means its first column."""
    return {field: columns[0] for field, columns in columns_under(line.cells, ranking).items()}
