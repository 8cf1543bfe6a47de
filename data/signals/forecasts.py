"""Forecasts made elsewhere, each under the day at whose close it was made."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ...wording import Message
from ..errors import InputError
from ..exchange.codes import normal_code
from ..market.market import Market, Source
from ..market.series import Series, rows_of
from ..reading.columns import name_of, read_table, refuse_any, refuse_months
from ..reading.sheets import Tabular
from ..reading.table_finder import RawTable
from ..text import normalize_text, some
from .dated_rows import date_column, has_percent_signs, headed, moments, numbers, without_repeats

ReturnUnit = Literal["fraction", "percent"]

_ORIGIN = ("origin", "预测日", "预测日期")
_SUBJECT = ("subject", "标的", "预测对象")
_HORIZON = ("horizon", "期限", "预测期", "预测步长")
_PRICE = ("forecast", "预测", "预测值", "预测价", "预测价格")
_RETURN = ("return", "returns", "return_pct", "收益率", "预测收益率", "预期收益率")
_IN_PERCENT = re.compile("%|pct|percent|百分")
# As fractions, returns of this size a day would be twice an index's.
_LARGEST_USUAL = 0.025
# How far a log price may be from the close: at once, and more with the root of the horizon.
_FARTHEST, _FARTHER = 0.15, 0.05
_CONTRACT_WIDTH = 8


@dataclass(frozen=True)
class ForecastReader:
    """Reads the file of the model `name`, for a run with these subjects and horizons."""

    name: str
    path: Tabular
    unit: ReturnUnit | None
    spot: str
    product: str | None
    horizons: tuple[int, ...]

    def added_to(self, market: Market) -> Market:
        """`market` with `Source("forecasts", name)`: `subject, horizon, given, growth` by origin.

        `given` is the file's number, and `growth` the forecast over that day's close.
        """
        table = read_table(self.path)
        at, is_price = self._values(table)
        rows = self._rows(table, at, market)
        days = rows["moment"].to_numpy("datetime64[D]")
        subjects = filter(self._is_subject, rows["subject"].unique())
        is_wanted = rows["horizon"].isin(self.horizons) & rows["subject"].isin([*subjects])
        if not is_wanted.any():
            raise InputError(self._why_none(table, rows))
        inside = (days >= market.days[0]) & (days <= market.today)
        is_open = np.isin(days, market.days)
        left_out = {
            "signals.other_subjects": days[inside & ~is_wanted],
            "signals.closed_days": days[inside & is_wanted & ~is_open],
        }
        rows = rows[is_wanted & is_open]
        unit = "price" if is_price else self._unit(table, at, rows)
        if is_price:
            growth = rows["value"] / self._closes(market, rows)
        else:
            growth = 1 + rows["value"] / (100 if unit == "percent" else 1)
        _refuse_far(table, at, growth, rows["horizon"], is_price)
        columns = {
            "subject": rows["subject"].to_numpy(f"U{max(len(self.spot), _CONTRACT_WIDTH)}"),
            "horizon": rows["horizon"].to_numpy(np.int64),
            "given": rows["value"].to_numpy(float),
            "growth": growth.to_numpy(float),
        }
        series = Series(rows["moment"].to_numpy("datetime64[D]"), rows_of(columns))
        remarks = [Message.of(f"signals.read_as_{unit}", file=name_of(self.path))]
        if _subject_column(table) is None and self.product:
            remarks.append(Message.of("signals.no_subjects", spot=self.spot))
        if headed(table, _HORIZON) is None and len(self.horizons) > 1:
            remarks.append(Message.of("signals.no_horizons"))
        remarks += [
            Message.of(k, count=len(on), first=on[0]) for k, on in left_out.items() if len(on)
        ]
        notes = (Message.of("names.about", subject=self.name, text=text) for text in remarks)
        return replace(
            market,
            series={**market.series, Source("forecasts", self.name): series},
            file_notes=(*market.file_notes, *notes),
        )

    def _values(self, table: RawTable) -> tuple[int, bool]:
        """The column of forecasts, and whether they are prices."""
        price, change = headed(table, _PRICE), headed(table, _RETURN)
        if price is not None and change is None:
            if self.unit or has_percent_signs(table, price):
                raise InputError(
                    f"{table.name}: a column named '{table.headings[price]}' holds prices, which "
                    "take no unit or percent sign. If they are returns, name the column return."
                )
            return price, True
        if change is not None and price is None:
            return change, False
        raise InputError(
            f"{table.name} has {some([*table.headings.values()])}. It needs either a column named "
            "forecast, with prices, or one named return, and not both."
        )

    def _rows(self, table: RawTable, at: int, market: Market) -> pd.DataFrame:
        dates = headed(table, _ORIGIN)
        dates = date_column(table) if dates is None else dates
        refuse_months(table.name, table.body[dates].rename("date"), "it is the forecast's origin")
        values = numbers(table, at)
        rows = {
            "moment": moments(table, dates, market.spec).astype("datetime64[D]"),
            "subject": self._subjects(table, values.notna()),
            "horizon": self._horizons(table, values.notna()),
            "value": values,
        }
        ordered = pd.DataFrame(rows).sort_values(["subject", "horizon"], kind="stable")
        return without_repeats(table, ordered)

    def _subjects(self, table: RawTable, needed: pd.Series) -> pd.Series | str:
        if (at := _subject_column(table)) is None:
            return self.spot
        cells = table.body[at].rename("subject")
        refuse_any(table.name, cells, needed & cells.isna(), f"a code, such as {self.spot}")
        names = {normal_code(name) or name: name for name in (self.spot, self.product) if name}
        codes = {text: normal_code(text) or text for text in cells.dropna().unique()}
        return cells.map(
            {text: names.get(code, code.removesuffix(".MAIN")) for text, code in codes.items()}
        )

    def _horizons(self, table: RawTable, needed: pd.Series) -> pd.Series | int:
        if (at := headed(table, _HORIZON)) is not None:
            steps = numbers(table, at)
            is_sound = (steps >= 1) & (steps % 1 == 0)
            cells = table.body[at].rename("horizon")
            refuse_any(table.name, cells, needed & ~is_sound, "a number of sessions, from 1")
            return steps
        if len(self.horizons) > 1 and 1 not in self.horizons:
            raise InputError(
                f"{table.name} does not say which of the horizons {list(self.horizons)} its "
                "forecasts are for. Add a column named horizon."
            )
        return min(self.horizons)

    def _is_subject(self, code: str) -> bool:
        return code == self.spot or bool(
            self.product and re.fullmatch(rf"{re.escape(self.product)}(\d{{4}})?", code)
        )

    def _why_none(self, table: RawTable, rows: pd.DataFrame) -> str:
        if rows.empty:
            return f"{table.name} has no forecast yet. Add at least one."
        return (
            f"{table.name} forecasts {some([*rows['subject'].unique()])} at the horizons "
            f"{some(sorted(map(int, rows['horizon'].unique())))}, but the config asks for "
            f"{' and '.join(filter(None, (self.spot, self.product)))} at "
            f"{some([*self.horizons])}. Change its spot, product or horizons."
        )

    def _unit(self, table: RawTable, at: int, rows: pd.DataFrame) -> ReturnUnit:
        heading = normalize_text(table.headings[at])
        is_marked = has_percent_signs(table, at) or _IN_PERCENT.search(heading)
        if is_marked and self.unit == "fraction":
            raise InputError(f'{table.name} is marked as in percent. Remove unit = "fraction".')
        if is_marked or self.unit:
            return self.unit or "percent"
        squares = (rows["value"] ** 2 / rows["horizon"])[rows["value"] != 0]
        if squares.mean() > _LARGEST_USUAL**2:
            largest = rows["value"].abs().max()
            raise InputError(
                f"{table.name} has returns as large as {largest:g}, so they may be in percent. "
                f'Under [models.{self.name}], set unit = "percent" if that is {largest:g}%, or '
                f'unit = "fraction" if it is {100 * largest:g}%.'
            )
        return "fraction"

    def _closes(self, market: Market, rows: pd.DataFrame) -> np.ndarray:
        """Each row's subject's, on its day; NaN if it has none."""
        days, closes = rows["moment"].to_numpy("datetime64[D]"), np.full(len(rows), np.nan)
        for subject, places in rows.groupby("subject").indices.items():
            if subject in (self.spot, self.product):
                quoted = pd.Series(market.bars(str(subject))["last"], market.days)
            else:
                listed = market.futures(str(self.product))
                listed = listed[listed["contract"] == subject]
                quoted = pd.Series(listed["close"], listed["date"])
            closes[places] = quoted.reindex(days[places])
        return closes


def _subject_column(table: RawTable) -> int | None:
    coded = [table.column(field) for field in ("contract", "symbol") if field in table.columns]
    return next((at for at in (headed(table, _SUBJECT), *coded) if at is not None), None)


def _refuse_far(
    table: RawTable, at: int, growth: pd.Series, horizons: pd.Series, is_price: bool
) -> None:
    reach = np.exp(_FARTHEST + _FARTHER * np.sqrt(horizons))
    if not len(far := growth[(growth > reach) | (growth < 1 / reach)].sort_index()):
        return
    remedy = "Check its unit"
    if is_price:
        remedy = "Check its subject, that the price is unadjusted, and that it is not a return"
    raise InputError(
        f"{table.name}, line {far.index[0]}: '{table.body[at][far.index[0]]}' is "
        f"{far.iloc[0] - 1:+.0%} from that day's close, too far for a forecast "
        f"({len(far):,} in all). {remedy}."
    )
