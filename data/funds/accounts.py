"""Turns an account's total value into a NAV per unit, which deposits do not move."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..importing.units import count_multiple
from ..reading.vendor_headings import unit_of
from .moves import MATERIAL
from .nav_table import NavTable
from .roles import FLOWS, GAINS, TOTALS, role_of

_MAX_USUAL_NAV, _HIGHEST_UNIT_NAV, _INDEX_BASES = 20, 10_000, (100, 1000)
_NOISE_SIGMAS = 5
_MAD_TO_SIGMA = 1.48
_ADD_A_UNIT = "Add the value of a unit (单位净值), or the units in issue (总份额)"


def per_unit(file: NavTable) -> NavTable:
    """Converts `file`'s `total` column to a NAV series, whose heading shows how it was derived."""
    rows, heading = file.rows, file.headings["total"]
    role = role_of(heading)
    if role not in TOTALS and _is_unit_nav(rows):
        return _total_as_nav(file)
    if role == "holdings" and "idle_cash" in rows:
        raise InputError(
            f"{file.source}: '{heading}' moves with each purchase and sale, so its changes are not "
            f"returns. Add it to '{file.headings['idle_cash']}', in a column headed 总资产."
        )
    if "units" in rows:
        units = _amounts(file, "units").ffill()
        values = (_amounts(file, "total") / units.where(units > 0)).round(8)
        return file.only("unit", values, f"{heading} / {file.headings['units']}")
    if "other_flow" in rows and rows["other_flow"].fillna(0).any():
        raise InputError(
            f"{file.source}: '{file.headings['other_flow']}' shows money paid in or out, so the "
            f"changes in '{heading}' are not returns. {_ADD_A_UNIT}, or give each date's net "
            "deposit in one column headed 出入金."
        )
    if rows.columns.isin(FLOWS).any():
        return _net_of_flows(file)
    _refuse_unreported_flows(file)
    return _total_as_nav(file)


def _is_unit_nav(rows: pd.DataFrame) -> bool:
    """Whether a column headed 净值 or `nav` is per unit, since it may also be a total."""
    first = next(iter(rows["total"][rows["total"] > 0]), 1)
    if first <= _MAX_USUAL_NAV or first in _INDEX_BASES:
        return True
    flows = rows.filter(FLOWS).iloc[1:].abs().max(axis="columns")
    flow_dwarfs_value = next(iter(flows[flows > 0]), 0) > 10 * first
    return bool(first < _HIGHEST_UNIT_NAV and ("units" in rows or flow_dwarfs_value))


def _total_as_nav(file: NavTable) -> NavTable:
    rows = file.rows.rename(columns={"total": "number"}).filter(["number", "growth"])
    return replace(file, rows=rows, headings=file.headings | {"number": file.headings["total"]})


def _amounts(file: NavTable, role: str) -> pd.Series:
    return file.rows[role] * count_multiple(unit_of(file.headings[role]))


def _net_of_flows(file: NavTable) -> NavTable:
    """The time-weighted return: r = (total - net deposit) / last total - 1.

    So money comes and goes at the day's closing value, as it does in a fund.
    """
    given = {role: _amounts(file, role) for role in FLOWS if role in file.rows}
    if "flow" in given:
        used, paid_in = ["flow"], given["flow"].fillna(0).cumsum()
    elif used := [role for role in ("inflow", "outflow") if role in given]:
        signs = {"inflow": 1, "outflow": -1}
        paid_in = pd.DataFrame({k: signs[k] * given[k].abs() for k in used}).sum(axis=1).cumsum()
    else:
        used, paid_in = ["principal"], given["principal"].ffill()
    total = _amounts(file, "total")
    known = total[total > 0]
    flows, moves = paid_in[known.index].diff().fillna(0) / known.shift(), known.pct_change()
    names = ", ".join(file.headings[role] for role in used)
    _refuse_mismatched_flows(file, names, flows.dropna(), moves.dropna())
    scale = ((1 + moves - flows) / (1 + moves)).fillna(1).cumprod()
    values = file.rows["total"] * scale.reindex(total.index).fillna(1)
    return file.only("number", values, f"{file.headings['total']} - ({names})")


def _refuse_mismatched_flows(
    file: NavTable, names: str, flows: pd.Series, moves: pd.Series
) -> None:
    """Flows whose removal adds to the volatility must have the wrong sign, date or unit."""
    returns = moves - flows
    noise = _NOISE_SIGMAS * _MAD_TO_SIGMA * returns.abs().median()
    added_variance = returns**2 - moves**2
    mismatched = (added_variance > 0) & (flows.abs() > max(noise, MATERIAL))
    tolerance = 2 * max(noise, MATERIAL) * np.sqrt((flows**2).sum())
    if mismatched.any() or added_variance.sum() > tolerance:
        raise InputError(
            f"{file.place(added_variance.idxmax())}: '{file.headings['total']}' does not move by "
            f"the money under '{names}'. Give each amount on the date when it first counts there, "
            f"with deposits positive. Or else: {_ADD_A_UNIT[0].lower()}{_ADD_A_UNIT[1:]}."
        )


def _refuse_unreported_flows(file: NavTable) -> None:
    """A day's profit or return that is not the change in the total shows that money moved."""
    total = _amounts(file, "total").dropna()
    moves, is_next_day = total.pct_change(), total.index.to_series().diff().dt.days == 1
    is_daily = is_next_day | is_next_day.shift(fill_value=False)
    # A return may be a fraction or a percentage, so the closest reading is used.
    for role in file.rows.columns.intersection([*GAINS]):
        gains = _amounts(file, role)[total.index]
        candidates = {
            "profit": [gains / total.shift()],
            "profit_so_far": [gains.diff() / total.shift()],
            "growth": [gains, gains / 100],
            "growth_so_far": [gains.diff() / (base + gains.shift()) for base in (0, 1, 100)],
        }[role]
        gaps = min(((moves - implied).abs() for implied in candidates), key=lambda gap: gap.sum())
        if (moved := is_daily & (gaps > MATERIAL / 5)).any():
            raise InputError(
                f"{file.place(moved.idxmax())}: '{file.headings['total']}' and "
                f"'{file.headings[role]}' disagree, as when money is paid in or out. "
                f"{_ADD_A_UNIT}, or each date's net deposit (出入金)."
                + f" For a report, `column=` can name '{file.headings[role]}'."
                * ("growth" in role)
            )
