"""A daily portfolio's value before its custodian has sent it, from its betas to the indices."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...data import Market, Source
from ...data.funds.portfolio import MAX_VALUE_AGE
from ...data.market.gaps import fill_forward
from ...data.market.series import Series, fields_of
from ...strategies.hedging.covariance import Covariance
from ...wording import Message
from ..inputs.needs import required_sources
from ..setup.experiment import Experiment
from .journal.corrections import Corrections
from .journal.portfolios import valued_days, with_chained_portfolios

MOST_SESSIONS_LATE = 2
_BETA_DAYS, _HALF_LIFE = 120, 30
_DAILY_VALUES = 3


def with_estimates(
    experiment: Experiment, fresh: Market, seen: Market | None, due: np.datetime64
) -> Market:
    """`fresh`, with each portfolio joined to what is booked, and estimated through `due`.

    An estimate is on the file's scale, and uses no price after its own day.
    """
    joined, series = with_chained_portfolios(fresh, seen), {}
    indices = _indices(experiment, fresh)
    for source in (Source("spot", name) for name in experiment.config.portfolios):
        rows = fresh.series[source].rows.copy()
        known = np.flatnonzero(np.isfinite(rows["close"]))
        if not len(known) or due > fresh.today:
            continue
        last = int(fresh.days.searchsorted(valued_days(fresh.series[source])[-1]))
        late = np.arange(known[-1] + 1, fresh.days.searchsorted(due, "right"))
        late = late[fresh.days[late] > seen.today] if seen else late
        if not len(late) or late[-1] - last > MOST_SESSIONS_LATE:
            continue
        both = joined.series[source], fresh.series[source]
        valued = fresh.days.searchsorted(np.union1d(*map(valued_days, both)))
        is_daily = np.diff(valued[-_DAILY_VALUES:]).tolist() == [1] * (_DAILY_VALUES - 1)
        history = joined.as_of(fresh.days[last])
        if is_daily and (betas := _betas(history, source.name, indices, last - valued[0])):
            levels = np.array([fresh.spot(code)["last"] for code in betas])
            moves = levels[:, late] / levels[:, [last]] - 1
            closes = rows["close"][known[-1]] * (1 + np.array([*betas.values()]) @ moves)
            rows["close"][late], rows["estimated"][late] = closes, np.isfinite(closes)
            rows["last"] = fill_forward(rows["close"], MAX_VALUE_AGE)
            series[source] = Series(fresh.days, rows)
    if not series:
        return joined
    return with_chained_portfolios(replace(fresh, series={**fresh.series, **series}), seen)


def estimate_warnings(experiment: Experiment, booked: Market) -> Iterator[Message]:
    """For each portfolio whose last booked value is an estimate."""
    for name in experiment.config.portfolios:
        if not booked.has(Source("spot", name)):
            continue
        rows = booked.spot(name)
        if "estimated" in fields_of(rows) and rows["estimated"][-1]:
            before, today = rows[-2:]
            yield Message.of(
                "paper.estimated",
                name=name,
                day=booked.today,
                value=today["close"],
                change=today["close"] * today["split"] / before["last"] - 1,
                indices=_indices(experiment, booked),
            )


def arrival_notes(seen: Market, late: Corrections) -> Iterator[Message]:
    for source, part in late.items():
        booked = seen.rows(source)[seen.days.searchsorted(part.dates)]
        for day, was, now in zip(part.dates, booked, part.rows, strict=True):
            if was["estimated"] > now["estimated"]:
                apart = now["close"] / was["close"] - 1
                yield Message.of(
                    "paper.value_came", name=source.name, day=day, value=now["close"], apart=apart
                )


def _indices(experiment: Experiment, market: Market) -> list[str]:
    """Those that the account cannot do without, and so waits for and checks."""
    spots = (s.name for s in required_sources(experiment, market) if s.table == "spot")
    return [
        code
        for code in spots
        if market.spec.is_index(code) and market.spec.total_return_symbol(code) != code
    ]


def _betas(history: Market, name: str, indices: list[str], sessions: int) -> dict[str, float]:
    """By least squares on all the indices at once. Empty if the values are too few."""
    prices = {code: history.spot(code)["last"] for code in indices}
    days = min(sessions, _BETA_DAYS)
    rows = history.spot(name)
    if not (prices and (moves := Covariance.measure(history, rows, prices, days, _HALF_LIFE))):
        return {}
    return dict(zip(moves.names, np.linalg.lstsq(moves.hedges, moves.holding)[0], strict=True))
