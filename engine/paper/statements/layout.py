"""Takes a statement's file apart into labelled figures and tables.

CTP's text and CFMMC's workbooks differ in their words, which are all here, and hardly otherwise.
"""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ....data import InputError
from ....data.files import decoded
from ....data.reading.dates_numbers import number_of
from ....data.reading.headings import ranking_of
from ....data.reading.lines import Line, lines_of
from ....data.reading.sheets import sheets_in
from ....data.text import normalize_text
from ..file_rows import Row, bare, first_columns, total_in

MAX_BYTES = 32 * 2**20

_HEADINGS = {
    "date": ("成交日期", "交易日期", "发生日期", "日期"),
    "contract": ("合约", "合约代码", "品种合约"),
    "side": ("买卖", "买卖方向"),
    "price": ("成交价", "成交价格", "成交均价", "价格", "权利金单价", "权利金价格"),
    "lots": ("手数", "成交手数", "成交量", "持仓量"),
    "fee": ("手续费",),
    "long": ("买持", "买持仓", "买持量"),
    "short": ("卖持", "卖持仓", "卖持量"),
    "settle": (
        "今结算",
        "今结算价",
        "今日结算价",
        "当日结算价",
        "今日结算",
        "当日结算",
        "结算价",
        "结算价格",
    ),
    "opened": ("开仓价",),
    "deposit": ("入金",),
    "withdrawal": ("出金",),
    "amount": ("金额",),
    "type": ("出入金类型", "类型", "方式"),
    "note": ("说明", "摘要", "备注"),
}
# The first kind whose columns are all there. Closed positions repeat the trades.
_KINDS = (
    ("positions", {"contract", "long", "short"}),
    ("closed", {"contract", "opened", "price"}),
    ("trades", {"contract", "side", "price", "lots"}),
    ("positions", {"contract", "side", "lots", "settle"}),
    ("transfers", {"deposit", "withdrawal"}),
    ("others", {"type", "amount"}),
)
_HAN = "\u4e00-\u9fff"
_TITLE = re.compile(r"结算单(?:\(|settlement|$)|结算[日月]报")
_ENGLISH = r"(?:[a-z][a-z /().]*)?"
_VALUE = rf"(?:[^|:{_HAN}]|(?<=\d):(?=\d))*"
_LABELLED = re.compile(rf"(?<![{_HAN}])([{_HAN}]+) *(?:{_ENGLISH}:[: ]*\|?|\|) *({_VALUE})")
# A short label is spread out, a character at a time.
_SPACE_IN_A_WORD = re.compile(
    rf"(?<=[{_HAN}]) (?=[{_HAN}])|(?<=(?<![{_HAN}])[{_HAN}]) +(?=[{_HAN}](?![{_HAN}]))"
)
_BINARY = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")


@dataclass
class StatementTable:
    kind: str
    title: str
    heading: Line
    columns: dict[str, int]
    rows: list[Row] = field(default_factory=list)
    total: Row | None = None


@dataclass
class Layout:
    """One statement."""

    source: str
    title: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    tables: list[StatementTable] = field(default_factory=list)

    def label(self, *names: str) -> str | None:
        return next((self.labels[name] for name in names if self.labels.get(name)), None)

    def figure(self, *names: str) -> float | None:
        """The number under the first of these labels that it has."""
        if (text := self.label(*names)) is None:
            return None
        if not math.isfinite(value := number_of(text, "point")):
            raise InputError(f"{self.source}: {names[0]} is {text[:40]!r}, which is no number.")
        return value


def layouts_in(path: Path) -> list[Layout]:
    """A file may hold several days, one after another. Each sheet of one may repeat its title."""
    layouts: list[Layout] = []
    for part in _parts(_lines(path)):
        if layouts and not part.label("客户权益", "期末结存", "当日结存", "当月结存"):
            layouts[-1].tables += part.tables
        elif part.title or part.tables or part.label("客户权益"):
            layouts.append(part)
    return layouts


def _lines(path: Path) -> Iterator[Line]:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, which no statement is.")
    text = "" if raw.startswith(_BINARY) else decoded(path, raw)
    if not re.search(r"\||-{20}|Client ID", text):
        yield from lines_of(sheets_in(str(path), raw))
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        cells = enumerate(map(str.strip, line.split("|")))
        yield Line(str(path), number, {at: cell for at, cell in cells if cell})


def _parts(lines: Iterator[Line]) -> Iterator[Layout]:
    part, table, title, ranking = None, None, "", ranking_of(_HEADINGS, bare)
    for line in lines:
        if not any(cell.strip("-=_ ") for cell in line.cells.values()):
            continue
        filled, part = line.cells.values(), part or Layout(line.source)
        kind = _kind(columns := first_columns(line, ranking))
        if table and not kind and _is_row_of(table, line):
            _add(table, line)
            continue
        table, text = None, _SPACE_IN_A_WORD.sub("", normalize_text("|".join(filled)))
        if kind:
            part.tables.append(table := StatementTable(kind, title, line, columns))
        elif _TITLE.search(text.replace(" ", "").partition("|")[0]) and not _is_footnote(text):
            yield part
            part = Layout(line.source, text)
        elif len(filled) == 1:
            title = bare(text)
        if not table:
            for label, value in _LABELLED.findall(
                re.sub(r"(?<=\d)[年月]|(?<=\d)日(?!期)", "-", text)
            ):
                part.labels.setdefault(label, value.strip().rstrip("-"))
    if part:
        yield part


def _is_row_of(table: StatementTable, line: Line) -> bool:
    """A title ends a table, and so does its total, but for one that has a total for each day."""
    is_open = table.total is None or table.kind == "others"
    return is_open and (len(line.cells) > 1 or bool(total_in(line)))


def _is_footnote(text: str) -> bool:
    return bool(re.search("[,;。]", text))


def _kind(columns: dict[str, int]) -> str | None:
    return next((kind for kind, needed in _KINDS if needed <= columns.keys()), None)


def _add(table: StatementTable, line: Line) -> None:
    """CTP gives the headings again in English."""
    if total_in(line):
        table.total = Row(line, table.columns)
    elif table.rows or re.search(rf"[\d{_HAN}]", "".join(line.cells.values())):
        table.rows.append(Row(line, table.columns))
