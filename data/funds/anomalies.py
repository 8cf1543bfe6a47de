"""Anomalies in a fund's NAV: impossible moves, clashing columns and unlisted payouts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...wording import Message
from .evidence import Evidence
from .moves import NavMoves
from .nav_table import NavTable

# With less of the time explained than this, payouts may well be missed.
_COVERED = 0.8


class NavAnomaly(NamedTuple):
    day: Any
    fault: Message
    remedy: str


def wrong_moves(
    moves: NavMoves, heading: str, shown: pd.Series | None = None
) -> Iterator[NavAnomaly]:
    """A growth rate that has `shown` a sharp move clears it, unless it is impossible."""
    spikes = moves.spikes() if shown is None else moves.spikes() & ~shown[moves.log_returns.index]
    for day, size in moves.log_returns[moves.impossible()].items():
        yield NavAnomaly(
            day,
            Message.of("funds.impossible_move", column=heading, move=np.expm1(size)),
            "Correct it. If the units were split, list that under 分红送配, and if money was paid "
            "in or out, under 出入金.",
        )
    for day, size in moves.log_returns[spikes].items():
        code = "funds.last_spike" if day == moves.log_returns.index[-1] else "funds.spike"
        yield NavAnomaly(
            day,
            Message.of(code, column=heading, move=np.expm1(size)),
            "Correct it. If a holder did earn that, add a column of 日增长率 that shows it, or for "
            "a report name what the column holds, with `unit=`.",
        )


def clashes(file: NavTable, heading: str, evidence: Evidence) -> Iterator[NavAnomaly]:
    for day, role in evidence.clashes.items():
        other = Message.joined("names.and", map(Message.given, file.headings_of(role)))
        yield NavAnomaly(
            day,
            Message.of("funds.clash", column=heading, other=other),
            "Correct the wrong one, or leave it blank. If there was a payout or a split, give it "
            "under 分红送配, as in 每份派现金0.05元 or 每份折算1.2份.",
        )


def hidden_payouts(
    moves: NavMoves, heading: str, evidence: Evidence, indices: pd.DataFrame | None
) -> Iterator[NavAnomaly]:
    """Falls in a unit's value that no column explains. A cumulative value can miss a split."""
    days = moves.log_returns.index
    is_open = ~evidence.known_from("adjusted", "events", "growth")[days]
    hidden = moves.like_payouts().mask(evidence.known_from("cumulative")[days], moves.like_splits())
    if indices is not None:
        levels = indices.reindex(evidence.by_role.index[:1].append(days), method="ffill")
        worst = levels.pct_change().min(axis="columns")[days]
        hidden &= ~(worst < np.expm1(moves.log_returns) / 2)
    for day, size in moves.log_returns[hidden & is_open].items():
        yield NavAnomaly(
            day,
            Message.of("funds.hidden_payout", column=heading, fall=-np.expm1(size)),
            "Add a column of 复权净值, 累计净值, 日增长率 or 分红送配. If the fund did lose that, "
            "head the column 'value', or for a report pass `unit='value'`.",
        )


def caveats(file: NavTable, role: str, moves: NavMoves, evidence: Evidence) -> Iterator[Message]:
    """What may be wrong with a reading that is not refused."""
    heading, is_known = file.headings[role], evidence.by_role.notna().any(axis="columns")
    days = is_known.index.to_series().diff().dt.days
    if role in ("unit", "cumulative") and days[is_known].sum() < _COVERED * days.sum():
        yield Message.of("funds.payouts_unknown", file=file.source, column=heading)
    sharp = moves.log_returns[
        moves.unlikely() & ~evidence.known_from("growth")[moves.log_returns.index]
    ]
    for day, size in sharp[:1].items():
        move = np.expm1(size)
        yield Message.of("funds.sharp_move", place=file.place(day), column=heading, move=move)
