"""The settings of `kind = "top-k"`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from ...data import InputError, Market, Source
from ...data.exchange.rules import Rules
from ...data.market.market import UNIVERSE
from ...data.settings import sensible
from ..config import ForecastFeed, StrategyConfig
from ..hedging.ratios import Hedge
from ..hold import Invested
from .strategy import TopKStrategy

_SHARES = "shares"
_MOST_HELD = 20_000

ExposureLimit = Annotated[PositiveFloat, sensible(0, 3, "It is in standard deviations")]


class TopK(Invested):
    """Holds the `hold` best-scored members in about equal weights, and trades at the next close.

    Parameters
    ----------
    model
        The model whose scores rank the members.
    hold
        How many members it holds.
    swaps
        The most members that it replaces in a day, on each side. Those that leave the universe
        are sold besides.
    short
        How many of the worst-scored members it sells short, where the market's rules allow it.
    max_beta_exposure, max_volatility_exposure
        How far the mean beta or volatility of its shares may be from the members' mean, in
        standard deviations across the members.
    exposure_days
        The sessions over which those are measured.
    hedge
        A hedge's settings, with the shares as its holding. Its `holding_share` and
        `rebalance_band` take the place of the strategy's.

    Examples
    --------
    >>> hedge = {"product": "IF", "subject": "000300"}
    >>> TopK.parse({"model": "ridge", "hold": 30, "hedge": hedge}).hedge.ratio
    'target-beta'
    """

    model: str = "sf-transformer"
    """The model whose scores rank the members."""
    hold: Annotated[PositiveInt, sensible(1, _MOST_HELD)] = 50
    """The number of members that it holds. If there are fewer, it holds them all."""
    swaps: Annotated[NonNegativeInt, sensible(0, _MOST_HELD)] = 2
    """The most members that it replaces in a day, on each side. Sales of those that leave the
    universe do not count."""
    short: Annotated[NonNegativeInt, sensible(0, _MOST_HELD)] = 0
    """The number of lowest-scored members that it sells short, where the market's rules allow
    it."""
    max_beta_exposure: ExposureLimit | None = None
    """The limit on the mean z-score of its shares' betas, in standard deviations across the
    members, in either direction."""
    max_volatility_exposure: ExposureLimit | None = None
    """The limit on the mean z-score of its shares' volatilities, in standard deviations across the
    members, in either direction."""
    exposure_days: Annotated[PositiveInt, sensible(20, 5000)] = 120
    """The number of sessions over which beta and volatility are measured."""
    hedge: SerializeAsAny[Hedge | None] = None
    """A table of a hedge's settings, with the shares as its `holding`. Its `ratio` is
    `"target-beta"` unless you set it. Its `holding_share` and `rebalance_band` replace the
    strategy's. A strategy has either `hedge` or `short`."""

    @field_validator("hedge", mode="before")
    @classmethod
    def _on_its_shares(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        if table.get("holding", _SHARES) != _SHARES:
            raise ValueError("its holding is the shares that top-k holds. Remove holding")
        return {"holding": _SHARES, "ratio": "target-beta", **table}

    @model_validator(mode="after")
    def _has_one_short_side(self) -> Self:
        if self.short and self.hedge:
            raise ValueError("its short side is either shares or futures. Remove short, or hedge")
        return self

    def unread_settings(self) -> dict[str, str]:
        unread = {k: f"hedge.{k} takes its place" for k in Invested.model_fields if self.hedge}
        if not (self.max_beta_exposure or self.max_volatility_exposure):
            unread["exposure_days"] = "no exposure is limited"
        return unread

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return TopKStrategy, {"settings": self}

    def ranked_by(self) -> Sequence[str]:
        return (self.model,)

    def requires(self, rules: Rules) -> Sequence[Source]:
        if self.short and not any(kind.short_sales for kind in rules.spots.values()):
            raise InputError(
                "top-k cannot sell short, since this market's rules allow no short sales. Give it "
                "a hedge in place of short, or set short_sales = true under [rules.spots]."
            )
        return UNIVERSE, *(self.hedge.requires(rules) if self.hedge else ())

    def may_read(self, model: str) -> bool:
        return model == self.model or bool(self.hedge and self.hedge.may_read(model))

    def within(self, market: Market, since: np.datetime64) -> Self:
        return self._with(self.hedge.within(market, since)) if self.hedge else self

    def controls(self) -> Mapping[str, StrategyConfig]:
        controls = self.hedge.controls() if self.hedge else {}
        return {name: self._with(hedge) for name, hedge in controls.items()}

    def instruments(self) -> Sequence[str]:
        return self.hedge.traded if self.hedge else ()

    def forecasts(self) -> Sequence[ForecastFeed]:
        return self.hedge.forecasts() if self.hedge else ()

    def carry_forecasts(self) -> Sequence[ForecastFeed]:
        return self.hedge.carry_forecasts() if self.hedge else ()

    def contract_forecasts(self) -> Sequence[ForecastFeed]:
        return self.hedge.contract_forecasts() if self.hedge else ()

    def cash_at_risk_model(self) -> str:
        return (self.hedge or super()).cash_at_risk_model()

    def rolls_before_expiry(self) -> int:
        return (self.hedge or super()).rolls_before_expiry()

    def chooses_contracts(self) -> bool:
        return True

    def _with(self, hedge: StrategyConfig) -> Self:
        return self.model_copy(update={"hedge": hedge})
