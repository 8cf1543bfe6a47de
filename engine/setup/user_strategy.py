"""A user's `backtrader.Strategy`, as a strategy's config."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import backtrader as bt
from pydantic import Field, ValidationInfo, field_validator, model_validator

from ...data import InputError
from ...data.errors import suggest
from ...data.settings import DISTINCT, is_stored
from ...strategies import ForecastFeed, StrategyConfig
from ..code.plugins import backtrader_class

_CHEAT_ON_OPEN_HOOKS = ("next_open", "prenext_open", "nextstart_open")
_LONGER_PERIODS = ("weekly", "monthly")


class PriceBars(NamedTuple):
    """One of a strategy's price feeds."""

    code: str
    period: str = "daily"

    @classmethod
    def named(cls, name: str) -> "PriceBars":
        code, _, period = name.rpartition("/")
        return cls(code, period) if code and period in _LONGER_PERIODS else cls(name)

    @property
    def name(self) -> str:
        return self.code if self.period == "daily" else "/".join(self)


class Attachments(NamedTuple):
    """What a backtrader script would add to its `Cerebro`."""

    sizer: type | None
    sizer_params: dict[str, Any]
    observers: list[type]


class UserStrategy(StrategyConfig):
    strategy_class: Any = Field(exclude=True)
    feeds: tuple[str, ...] = Field(min_length=1)
    """Its price feeds: spot symbols, and products for their main contracts. `"IF/weekly"` and
    `"IF/monthly"` give longer bars."""
    forecast_feeds: Annotated[tuple[ForecastFeed, ...], DISTINCT] = ()
    """Its forecast feeds, as a list of tables. They follow the price feeds in `self.datas`."""
    params: dict[str, Any] = Field(default_factory=dict)
    """The values of the strategy's backtrader `params`."""
    warm_up: bool = True
    """Whether its feeds and indicators get the prices before `start`."""
    sizer: dict[str, Any] | None = None
    """The backtrader sizer for an order with no size: its `kind` and its parameters, as in `{ kind
    = "PercentSizer", percents = 20 }`."""
    observers: Annotated[tuple[str, ...], DISTINCT] = ()
    """backtrader observers besides the standard ones, by name or as `file.py:Class`."""

    @model_validator(mode="before")
    @classmethod
    def _default_stored_warm_up(cls, values: Any, info: ValidationInfo) -> Any:
        """A stored config with no `warm_up` ran without one, and must replay the same trades."""
        return {"warm_up": False, **values} if is_stored(info) else values

    @field_validator("feeds")
    @classmethod
    def _check_feeds(cls, feeds: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        for number, name in enumerate(feeds):
            if name in feeds[:number] and not is_stored(info):
                raise ValueError(
                    f"it has {name!r} twice. Keep one, or ask for longer bars with "
                    + " or ".join(f'"{PriceBars.named(name).code}/{p}"' for p in _LONGER_PERIODS)
                )
            # A Chinese spot code or index future, followed by an unknown bar period.
            if re.fullmatch(
                r"(H?\d{5,6}|I[A-Z])[/:@].+", PriceBars.named(name).code
            ) and not is_stored(info):
                raise ValueError(f"in {name!r}, a code can be followed only by /weekly or /monthly")
        return tuple(dict.fromkeys(feeds))

    @field_validator("sizer", mode="before")
    @classmethod
    def _as_table(cls, sizer: Any) -> Any:
        if isinstance(sizer, str):
            return {"kind": sizer}
        if not (sizer is None or (isinstance(sizer, Mapping) and "kind" in sizer)):
            raise ValueError('name its class, as in { kind = "PercentSizer", percents = 20 }')
        return sizer

    def model_post_init(self, context: Any) -> None:
        cls, (sizer, sizer_params, _) = self.strategy_class, self.attachments
        for hook in _CHEAT_ON_OPEN_HOOKS:
            if getattr(cls, hook) is not getattr(bt.Strategy, hook):
                raise InputError(
                    f"{cls.__name__}.{hook} is not supported, since it shows a bar before it "
                    "has happened. Send a limit order with auction=True from next()"
                )
        _check_params(cls, self.params)
        _check_params(sizer, sizer_params)

    @cached_property
    def attachments(self) -> Attachments:
        """Cached, so that the user's classes are sent to worker processes with this config."""
        params = dict(self.sizer or {})
        sizer = backtrader_class(str(params.pop("kind")), bt.Sizer) if params else None
        observers = [backtrader_class(name, bt.Observer) for name in self.observers]
        return Attachments(sizer, params, observers)

    def bars(self) -> list[PriceBars]:
        return [*map(PriceBars.named, self.feeds)]

    def instruments(self) -> Sequence[str]:
        return tuple(dict.fromkeys(bars.code for bars in self.bars()))

    def forecasts(self) -> Sequence[ForecastFeed]:
        return self.forecast_feeds

    def may_read(self, model: str) -> bool:
        """Always true: user code can ask its broker for any model's forecasts."""
        return True

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return self.strategy_class, self.params


def _check_params(cls: Any, given: Mapping[str, Any]) -> None:
    for name in given:
        if name not in (known := {*dir(cls.params)} - {*dir(bt.Strategy.params)}):
            raise InputError(
                f"{cls.__name__} has no parameter '{name}'. {suggest(name, sorted(known))}"
            )
