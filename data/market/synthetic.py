"""A seeded, made-up market in which exactly what can be predicted is known."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, model_validator

from ..exchange.calendar import load_calendar
from ..exchange.contracts import contract_code, expiry_of, listed_months, years_between
from ..settings import Settings
from .black_scholes import call_price
from .builder import build_market
from .market import MEMBERS, Market
from .synthetic_universe import synthetic_shares, synthetic_spells
from .universe import membership_changes, panels

# The real codes, so that configs written for the CSI 300 run here unchanged.
INDEX, TOTAL_RETURN, FUND, PRODUCT = "000300", "H00300", "510300", "IF"

_DAILY_VOLATILITY = 0.012
_OVERNIGHT_SHARE = 0.15
_SIGNAL_PERSISTENCE = 0.8
_PREMIUM_PER_SIGNAL = 0.005
_TICK = 0.2


class Synthetic(Settings):
    """The synthetic market's settings, as in a config's `[synthetic]` table.

    Examples
    --------
    >>> len(synthetic_market(Synthetic(start="2023-11-01", members=10)).symbols) >= 10
    True
    """

    seed: NonNegativeInt = 0
    """Fixes the random numbers, so that the same settings give the same prices."""
    start: dt.date = Field(default=dt.date(2018, 1, 1), ge=dt.date(2001, 1, 1))
    """The first day."""
    end: dt.date = dt.date(2023, 12, 31)
    """The last day."""
    predictability: float = Field(default=0, ge=0, le=0.35)
    """The fraction, up to 0.35, of the variance of the index's move after the open that is known
    the day before. The signal fades by a fifth each day, and the index's own past does not show
    it."""
    signal_in: tuple[Literal["parity", "options"], ...] = ("parity", "options")
    """The prices that show the signal: `"parity"` for the futures' gap to parity, and `"options"`
    for the spot that the options imply."""
    quarterly_discount_pct: float = Field(default=0, ge=-20, le=20)
    """The extra carry that a short pays in March, June, September and December contracts, in
    percent a year."""
    members: int = Field(default=0, ge=0, le=5000)
    """The number of shares in its universe at any one time. With 0 it has no universe."""
    member_signal: float = Field(default=0.1, ge=0, le=0.5)
    """The information coefficient (IC) of a perfect ranking of those shares."""

    @model_validator(mode="after")
    def _long_enough(self) -> Self:
        if (self.end - self.start).days < 30:
            raise ValueError("end must be at least 30 days after start")
        return self


@dataclass(frozen=True)
class _Paths:
    days: np.ndarray
    open: np.ndarray
    close: np.ndarray
    volatility: np.ndarray
    signal: np.ndarray
    rate: np.ndarray
    payout: np.ndarray


def synthetic_market(settings: Synthetic | None = None) -> Market:
    """Make up a market that imitates the CSI 300, with its futures and options.

    Parameters
    ----------
    settings : Synthetic, optional
        By default, the years 2018 to 2023, with nothing to predict.

    Returns
    -------
    Market
        As of its last day.

    Examples
    --------
    >>> market = synthetic_market(Synthetic(start="2023-01-01", predictability=0.2))
    >>> len(market.days), len(market.listed("IF"))
    (242, 4)
    """
    market = replace(build_market(synthetic_tables(settings)), synthetic=True)
    if not (settings and settings.members):
        return market
    changes = membership_changes(synthetic_spells(market.days, settings.members), market.days)
    series = {**market.series, MEMBERS: changes}
    return replace(market, series={**series, **panels(market.days, series)})


def synthetic_tables(settings: Synthetic | None = None) -> dict[str, pd.DataFrame]:
    """Make up an index, its total return index, an ETF, futures, options and any members.

    Parameters
    ----------
    settings : Synthetic, optional
        As for `synthetic_market`.

    Returns
    -------
    dict of DataFrame
        The store's tables, by name.

    Examples
    --------
    >>> sorted(synthetic_tables(Synthetic(start="2023-11-01"))["spot"]["symbol"].unique())
    ['000300', '510300', 'H00300']
    """
    settings = settings or Synthetic()
    calendar = load_calendar()
    index_rng, spot_rng, futures_rng, options_rng, rng = np.random.default_rng(settings.seed).spawn(
        5
    )
    paths = _paths(calendar.between(settings.start, settings.end), settings, index_rng)
    months = listed_months(paths.days, calendar)
    spot, distributions = _spot(paths, spot_rng)
    tables = {
        "spot": spot,
        "distributions": distributions,
        "futures": _futures(paths, months, settings, futures_rng),
        "options": _options(paths, months[:, :2], settings, options_rng),
        "rates": pd.DataFrame({"date": paths.days, "rate_pct": 100 * paths.rate}),
        "dividend_yields": pd.DataFrame(
            {"date": paths.days, "symbol": INDEX, "yield_pct": 100 * paths.payout}
        ),
    }
    if settings.members:
        shares = synthetic_shares(
            paths.days, paths.close, settings.members, settings.member_signal, rng
        )
        for name, rows in shares.items():
            tables[name] = pd.concat([tables.get(name), rows], ignore_index=True)
    return tables


def _autoregression(shocks: np.ndarray, persistence: float) -> np.ndarray:
    """Unit variance, given shocks of unit variance."""
    path = shocks.copy()
    for day in range(1, len(path)):
        path[day] = persistence * path[day - 1] + np.sqrt(1 - persistence**2) * shocks[day]
    return path


def _paths(days: np.ndarray, settings: Synthetic, rng: np.random.Generator) -> _Paths:
    overnight, surprise, news, turbulence, rate, payout = rng.standard_normal((6, len(days)))
    strength, phi = np.sqrt(settings.predictability), _SIGNAL_PERSISTENCE
    # This correlation cancels the autocorrelation that a lasting signal would give returns, so
    # the index's past says nothing about its future.
    link = -strength * phi / np.sqrt((1 - phi**2) * (1 - strength**2))
    signal = _autoregression(link * surprise + np.sqrt(1 - link**2) * news, phi)
    move = strength * np.r_[0, signal[:-1]] + np.sqrt(1 - strength**2) * surprise

    volatility = _DAILY_VOLATILITY * np.exp(0.3 * _autoregression(turbulence, 0.97) - 0.09)
    gap = np.sqrt(_OVERNIGHT_SHARE) * volatility * overnight
    session = np.sqrt(1 - _OVERNIGHT_SHARE) * volatility * move
    close = 4000 * np.cumprod((1 + gap) * (1 + session))
    return _Paths(
        days=days,
        open=np.round(close / (1 + session), 2),
        close=np.round(close, 2),
        volatility=volatility,
        signal=signal if strength else np.zeros(len(days)),
        rate=np.round(0.02 + 0.003 * _autoregression(rate, 0.98), 6),
        payout=np.round(0.02 + 0.002 * _autoregression(payout, 0.995), 6),
    )


def _bar(
    opens: np.ndarray, closes: np.ndarray, reach: np.ndarray, tick: float, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    above, below = 0.3 * reach * np.abs(rng.standard_normal((2, *closes.shape)))
    prices = {
        "open": opens,
        "high": np.maximum(opens, closes) * (1 + above),
        "low": np.minimum(opens, closes) * (1 - below),
        "close": closes,
    }
    return {name: _on_grid(values, tick).ravel() for name, values in prices.items()}


def _on_grid(prices: np.ndarray, tick: float) -> np.ndarray:
    return np.round(np.round(prices / tick) * tick, 4)


def _spot(paths: _Paths, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    days = paths.days
    accrued = np.cumsum(paths.payout * years_between(np.r_[days[0], days[:-1]], days))
    # The fund pays out what it has accrued on the first session of each year.
    ex_dates = np.flatnonzero(np.diff(days.astype("datetime64[Y]").astype(int))) + 1
    paid = np.zeros(len(days))
    paid[ex_dates] = accrued[ex_dates]
    units = np.exp(accrued - np.maximum.accumulate(paid)) / 1000
    cash = np.expm1(np.diff(accrued[ex_dates], prepend=0)) * paths.open[ex_dates] / 1000
    index = _bar(paths.open, paths.close, paths.volatility, 0.01, rng)
    fund = _bar(paths.open * units, paths.close * units, paths.volatility, 0.001, rng)
    frames = [
        {"symbol": INDEX, **index},
        {"symbol": TOTAL_RETURN, "close": np.round(paths.close * np.exp(accrued), 2)},
        {"symbol": FUND, **fund, "volume": np.round(1e9 * rng.lognormal(0, 0.3, len(days)))},
    ]
    spot = pd.concat([pd.DataFrame({"date": days, **frame}) for frame in frames])
    return spot, pd.DataFrame({"date": days[ex_dates], "symbol": FUND, "cash": np.round(cash, 3)})


def _premium(paths: _Paths, settings: Synthetic, channel: str) -> np.ndarray:
    return (_PREMIUM_PER_SIGNAL * (channel in settings.signal_in) * paths.signal)[:, None]


def _futures(
    paths: _Paths, months: np.ndarray, settings: Synthetic, rng: np.random.Generator
) -> pd.DataFrame:
    years = years_between(paths.days[:, None], expiry_of(months, load_calendar()))
    mispricing = 0.015 * _autoregression(rng.standard_normal(len(years)), 0.97)
    discount = settings.quarterly_discount_pct / 100 * (months.astype(int) % 3 == 2)
    carry = (paths.rate - paths.payout + mispricing)[:, None] - discount
    # Both the noise and the planted premium fade over the last days, so the basis ends at zero.
    fade = np.minimum(years * 365 / 3, 1)
    noise = 0.0003 * rng.standard_normal(years.shape)
    premium = _premium(paths, settings, "parity")
    closes = paths.close[:, None] * np.exp(carry * years + fade * (premium + noise))
    # The open still holds yesterday's premium: today's is not known until the close.
    overnight = np.vstack([[0], premium[:-1]])
    opens = paths.open[:, None] * np.exp(carry * years + fade * overnight)
    bar = _bar(opens, closes, paths.volatility[:, None], _TICK, rng)
    final = np.repeat(paths.close, months.shape[1])

    leaving = np.minimum(years[:, :1] * 365 / 6, 1)
    interest = np.array([0, 80_000, 30_000, 12_000]) + leaving * np.array([90_000, -60_000, 0, 0])
    turnover = rng.lognormal(0, 0.2, years.shape) * np.array([0.9, 0.6, 0.4, 0.3])
    return pd.DataFrame(
        {
            "date": np.repeat(paths.days, months.shape[1]),
            "contract": [contract_code(PRODUCT, month) for month in months.ravel()],
            **bar,
            "settle": np.where(
                years.ravel() > 0, _on_grid(closes / np.exp(noise), _TICK).ravel(), final
            ),
            "volume": np.round((interest + 10_000) * turnover).ravel(),
            "open_interest": np.round(interest).ravel(),
        }
    )


def _options(
    paths: _Paths, months: np.ndarray, settings: Synthetic, rng: np.random.Generator
) -> pd.DataFrame:
    steps = np.arange(-4, 5)
    day, month, step = (axis.ravel() for axis in np.indices((*months.shape, len(steps))))
    expiry = expiry_of(months, load_calendar())[day, month]
    years = np.maximum(years_between(paths.days[day], expiry), 1e-6)
    spacing = 50 * 2.0 ** np.round(np.log2(paths.close / 4000))
    strike = (np.round(paths.close / spacing)[day] + steps[step]) * spacing[day]

    realised = pd.Series(np.log(paths.close)).diff().rolling(90, min_periods=10).std()
    mood = np.exp(0.04 * _autoregression(rng.standard_normal(len(paths.days)), 0.9))
    annualised = np.sqrt(load_calendar().sessions_a_year)
    volatility = realised.fillna(_DAILY_VOLATILITY).to_numpy() * annualised * mood
    spot = (paths.close * np.exp(_premium(paths, settings, "options")[:, 0]))[day]
    rate, payout = paths.rate[day], paths.payout[day]
    calls = call_price(spot, strike, years, rate, payout, volatility[day])
    puts = calls - spot * np.exp(-payout * years) + strike * np.exp(-rate * years)

    popularity = np.exp(-np.abs(steps[step]) / 2 - month)
    stems = pd.Series(
        [contract_code("IO", listed_month) for listed_month in months.ravel()]
    ).repeat(len(steps))
    strikes = pd.Series(strike).map("{:g}".format).to_numpy()
    terms = pd.DataFrame({"date": paths.days[day], "underlying": INDEX})
    frames = []
    for kind, prices in (("C", calls), ("P", puts)):
        contract = stems.to_numpy() + f"-{kind}-" + strikes
        close = np.maximum(_on_grid(prices, _TICK), _TICK)
        volume = np.round(5000 * popularity * rng.lognormal(0, 0.5, len(day)))
        interest = np.round(9000 * popularity * rng.lognormal(0, 0.8, len(day)))
        side = terms.assign(contract=contract, expiry=expiry, type=kind, strike=strike)
        frames.append(side.assign(close=close, settle=close, volume=volume, open_interest=interest))
    return pd.concat(frames, ignore_index=True)
