"""What a hedge and an enhanced index have in common: futures that are kept, and rolled."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from ...data import Source
from ...data.exchange.rules import Rules
from ...data.settings import A_SHARE, sensible
from ..cash_reserve import CashReserve
from ..config import LINEAR_DECAY, ForecastFeed, Percentage, StrategyConfig

_USUAL_MODEL, _USUAL_HORIZON = "sf-transformer", 21
_READ_BY_CARRY = ("switch_threshold_pct", "carry_model", "carry_horizon")

Contract = Literal["front", "main", "farthest", "carry"]


class RolledFutures(StrategyConfig, CashReserve):
    contract: Contract = "front"
    """The contract that it prefers: `"front"` for the nearest, `"main"`, `"farthest"`, or `"carry"`
    for the best expected carry after dividends and trading costs."""
    roll: Literal["expiry", "open-interest"] = "expiry"
    """With `"expiry"` it rolls shortly before the last trading day. With `"open-interest"` it also
    rolls as soon as a later contract becomes the main one."""
    roll_days_before: int = Field(default=2, ge=0, le=15)
    """The roll ends this many sessions before the last trading day."""
    roll_over_days: int = Field(default=1, ge=1, le=10)
    """The number of sessions over which a roll is spread."""
    max_volume_share: Annotated[float, sensible(0, 1, A_SHARE)] = Field(default=0.05, gt=0)
    """The largest position in one contract, as a fraction of that contract's mean daily volume. The
    rest goes to the next best contract."""
    volume_days: Annotated[PositiveInt, sensible(1, 5000)] = 10
    """The number of sessions in that mean volume."""
    switch_threshold_pct: Percentage = 2
    """When contracts are chosen by carry, a switch must save this many percentage points a year, on
    top of its trading cost."""
    carry_model: str = _USUAL_MODEL
    """The model whose contract forecasts give the expected carry. With `""`, or where it has no
    forecast, linear basis decay is assumed."""
    carry_horizon: PositiveInt = _USUAL_HORIZON
    """The horizon of those forecasts, in sessions."""
    subject: str
    """The symbol whose forecast it reads. By default it is the config's `spot`."""

    @property
    @abstractmethod
    def traded(self) -> tuple[str, ...]:
        """Its products."""

    @property
    def goes_by_carry(self) -> bool:
        return self.contract == "carry"

    def unread_settings(self) -> dict[str, str]:
        if not self.goes_by_carry:
            return dict.fromkeys(_READ_BY_CARRY, f'contract is "{self.contract}"')
        return {} if self.carry_model else {"carry_horizon": "carry_model is empty"}

    def forecasts(self) -> Sequence[ForecastFeed]:
        return self.cash_forecasts(self.subject)

    def carry_forecasts(self) -> Sequence[ForecastFeed]:
        model, horizon = self.carry_model, self.carry_horizon
        products = self.traded if self.goes_by_carry and model else ()
        return [ForecastFeed(model=model, subject=code, horizon=horizon) for code in products]

    def contract_forecasts(self) -> Sequence[ForecastFeed]:
        """By default it reads a model only if the run happens to have it."""
        is_usual = (self.carry_model, self.carry_horizon) == (_USUAL_MODEL, _USUAL_HORIZON)
        return () if is_usual else self.carry_forecasts()

    def controls(self) -> Mapping[str, StrategyConfig]:
        plain = self.model_copy(update={"carry_model": ""})
        return {LINEAR_DECAY: plain} if self.carry_forecasts() else {}

    def may_read(self, model: str) -> bool:
        return super().may_read(model) or (self.raise_cash and self.cash_model == model)

    def cash_at_risk_model(self) -> str:
        return self.cash_model

    def rolls_before_expiry(self) -> int:
        return self.roll_days_before

    def chooses_contracts(self) -> bool:
        return True

    def requires(self, rules: Rules) -> Sequence[Source]:
        indices = [rules.product(code).index for code in self.traded]
        return [Source("dividend_yields", index) for index in indices if self.goes_by_carry]
