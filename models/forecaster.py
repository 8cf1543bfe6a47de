"""The base class of forecasting models, and their stages. Each stage sees only past data."""

import inspect
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from pydantic import Field

from ..data import InputError, Market, Settings, Source
from ..data.exchange.spec import DEFAULT_MARKET, MarketSpec, load_spec
from ..data.settings import DISTINCT
from ..wording import Message

State = Mapping[str, np.ndarray]
LISTED_CONTRACTS = 4
UNTRAINED = "untrained"
"""The name of a neural model's variant with no training, as with `steps = 0`."""
EFFECT, USER_INPUT = "effect", "input:"
"""Prefixes in the names of `Forecaster.details`. `effect/TARGET/HORIZON/INPUTS` is those inputs'
contribution to the log forecast, and `input:NAME` stands for one of the user's `[inputs]`."""


@dataclass(frozen=True)
class Target:
    """What a run forecasts. A model has it as `self.target`.

    Examples
    --------
    >>> Target("000300", "IF", horizons=(1, 5)).subjects
    ('000300', 'IF')
    """

    spot: str
    """The config's `spot`."""
    product: str | None = None
    """The config's futures product, if it has one."""
    horizons: tuple[int, ...] = (1,)
    """How far ahead to forecast, in sessions."""
    known: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """Every product that has exchange rules, with its index."""
    market: str = DEFAULT_MARKET

    @property
    def spec(self) -> MarketSpec:
        """Its market's currency, sessions a year and indices."""
        return load_spec(self.market)

    def of(self, product: str) -> "Target":
        """The same horizons, for another of the `known` products."""
        return replace(self, spot=self.underlying(product), product=product)

    def underlying(self, subject: str) -> str:
        """The symbol whose volatility a subject has: a product's index, or else itself."""
        return self.spot if subject == self.product else dict(self.known).get(subject, subject)

    def prices_of(self, subject: str) -> tuple[Source, ...]:
        """The series of any subject: a symbol's bars, or a product's index and main contract."""
        index = Source("spot", self.underlying(subject))
        return (index,) if index.name == subject else (index, Source("main", subject))

    @property
    def subjects(self) -> tuple[str, ...]:
        return (self.spot, self.product) if self.product else (self.spot,)

    @property
    def prices(self) -> tuple[Source, ...]:
        return self.prices_of(self.product or self.spot)

    @property
    def contracts(self) -> tuple[Source, ...]:
        return (Source("futures", self.product),) if self.product else ()

    def contract_columns(self, variant: str = "") -> list["Column"]:
        tenors, product = range(LISTED_CONTRACTS if self.product else 0), self.product or ""
        return [Column(product, h, tenor, variant) for tenor in tenors for h in self.horizons]

    @property
    def carry(self) -> tuple[Source, ...]:
        return Source("rates"), Source("dividend_yields", self.spot)


class Column(NamedTuple):
    """One column of a model's daily output: a price forecast for a subject and a horizon."""

    subject: str
    horizon: int
    tenor: int | None = None
    """For a listed contract: its position in expiry order that day, 0 being the front contract."""
    variant: str = ""
    """Names an intermediate forecast, whose rows are named `model/variant`. Empty if final."""
    size: str = ""
    """The name in `details` of the forecast standard deviation of its log return, if any."""


class Stage(Protocol):
    """A step of a model, with a fixed-shape output each day. Its `repr` must show all settings."""

    @property
    def name(self) -> str:
        """Later stages read its results as `history.output(name)`."""
        ...

    @property
    def reads(self) -> Sequence[Source]:
        """The only series that its history holds."""
        ...

    @property
    def lookback(self) -> int | None:
        """The sessions of history that one day's result needs; None for all."""
        ...


@runtime_checkable
class Feature(Stage, Protocol):
    """A stage that learns nothing, and is computed once for each day from that day's history.

    A model lists its features in `features()`, and reads them as `history.output(name)`. A
    feature's `repr` must show all its settings, as a dataclass's does.

    Examples
    --------
    >>> class LastReturn:
    ...     name, reads, lookback = "last-return", [Source("spot", "000300")], 2
    ...
    ...     def compute(self, history):
    ...         return np.diff(np.log(history.spot("000300")["last"]))
    >>> isinstance(LastReturn(), Feature)
    True
    """

    def compute(self, history: Market) -> np.ndarray: ...


class Learner(Stage, Protocol):
    """A stage that is fitted on each refit date and used until the next."""

    def fit(self, history: Market, seed: int) -> State: ...

    def predict(self, state: State, history: Market) -> np.ndarray: ...


@runtime_checkable
class Stacker(Protocol):
    """A learner that can train `stack` refits as one batched model."""

    @property
    def stack(self) -> int: ...

    def fit_many(self, histories: Sequence[Market], seeds: Sequence[int]) -> Sequence[State]: ...


class _InputsMethod:
    """Keeps a model's `inputs` method apart from the setting of that name.

    The setting would hide a plain method, and pydantic would take the method for its default.
    """

    def __init__(self, method: Any) -> None:
        self.method = method

    def __get__(self, model: object, owner: type) -> Any:
        if model is None and "__pydantic_fields__" not in vars(owner):
            raise AttributeError("inputs")
        return self.method.__get__(model, owner)

    def __set__(self, model: object, value: object) -> None:
        raise AttributeError("inputs")


class Forecaster(Settings):
    """A model: its settings as fields, with `fit` and `predict`.

    The engine runs `features`, then the model itself, then `corrections`. The last of these gives
    the forecast: a price for each of `columns`, then one value for each of `details`.

    Examples
    --------
    >>> class Momentum(Forecaster):
    ...     days: int = 20
    ...
    ...     def fit(self, history, seed):
    ...         return {}
    ...
    ...     def predict(self, state, history):
    ...         closes = history.spot(self.target.spot)["last"]
    ...         daily = np.log(closes[-1] / closes[-1 - self.days]) / self.days
    ...         return closes[-1] * np.exp(daily * np.array(self.horizons))
    >>> Momentum(target=Target("SPX", horizons=(1, 5)), days=60).subjects
    ('SPX',)
    """

    target: Target = Field(exclude=True)
    if not TYPE_CHECKING:  # A type checker would refuse a method of the same name.
        inputs: Annotated[tuple[str, ...], DISTINCT] = ()
        """The names under `[inputs]` that it reads. Its code finds them in `input_names`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        declared = inspect.getattr_static(cls, "inputs", None)
        if hasattr(declared, "__get__") and not isinstance(declared, _InputsMethod):
            cls.inputs = _InputsMethod(declared)  # pyright: ignore[reportAttributeAccessIssue]

    @abstractmethod
    def fit(self, history: Market, seed: int) -> State:
        """Learn from the training window. It is called on each refit date.

        Parameters
        ----------
        history : Market
            The training window, which ends at that day's close.
        seed : int
            The seed for all randomness, so that a run repeats.

        Returns
        -------
        dict
            The state: arrays by name, and perhaps fitted scikit-learn or LightGBM estimators.
        """

    @abstractmethod
    def predict(self, state: State, history: Market) -> np.ndarray:
        """Forecast after the close of `history.today`. It must store nothing on `self`.

        Parameters
        ----------
        state : dict
            What the latest `fit` returned.
        history : Market
            The market up to and including that close.

        Returns
        -------
        numpy.ndarray
            Prices, by subject and horizon. NaN means no forecast.
        """

    @property
    def name(self) -> str:
        return "forecast"

    @property
    def reads(self) -> Sequence[Source]:
        """The only series that `history` holds. Override it to add others."""
        outputs = [Source("output", feature.name) for feature in self.features()]
        usual = (*self.target.prices, *self.target.carry, *self.requires)
        return (*dict.fromkeys(usual), *self.input_sources, *outputs)

    @property
    def input_names(self) -> tuple[str, ...]:
        """The setting `inputs`, also in a class that has a method of that name."""
        names = vars(self).get("inputs")
        return tuple(map(str, names)) if isinstance(names, list | tuple) else ()

    @property
    def input_sources(self) -> tuple[Source, ...]:
        """For the `reads` of a stage that calls `history.input`. They are never required."""
        return tuple(Source("inputs", name) for name in self.input_names)

    @property
    def requires(self) -> Sequence[Source]:
        """The series without which it cannot run."""
        return self.target.prices

    @property
    def lookback(self) -> int | None:
        """The number of sessions that `predict` needs. By default it is None, for all."""
        return None

    @property
    def subjects(self) -> tuple[str, ...]:
        """What it forecasts. By default, the config's `spot` and its `product`, if any."""
        return self.target.subjects

    @property
    def horizons(self) -> tuple[int, ...]:
        """The config's horizons, in sessions."""
        return self.target.horizons

    @property
    def columns(self) -> Sequence[Column]:
        """By default `subjects` by `horizons`, flattened."""
        return [Column(subject, horizon) for subject in self.subjects for horizon in self.horizons]

    @property
    def details(self) -> tuple[str, ...]:
        """The names of the values that follow the prices.

        `deviation_5` and so on, if given, are the standard deviations of the log returns, for
        normal intervals. `deviation_5/SUBJECT` takes its place for that subject.
        """
        return ()

    def features(self) -> Sequence[Feature]:
        """Stages that run before the model, one day at a time. See `Feature`."""
        return ()

    def corrections(self) -> Sequence[Feature | Learner]:
        """Stages that run after the model. They see its earlier forecasts and their errors."""
        return ()

    def remarks(self, details: pd.DataFrame) -> Sequence[Message | str]:
        """Return sentences for the report's notes.

        Parameters
        ----------
        details : pandas.DataFrame
            The values of `details`, with a row for each origin.
        """
        return []


class ShortHistoryError(InputError):
    """A training window has too few complete samples. Raise it with the counts `found, needed`."""

    def __str__(self) -> str:
        return "it gives {} complete training samples, and {} are needed".format(*self.args)


def remarks_on(days: Mapping[Message, pd.Series]) -> list[Message]:
    """A report note for each event that occurred, with its count of days. Values are day masks."""
    return [
        Message.of("models.on_days", what=what, count=on.sum(), total=len(on))
        for what, on in days.items()
        if on.any()
    ]


def inputs_of(history: Market, names: Sequence[str]) -> np.ndarray:
    """The named `[inputs]`, shaped (day, name). Per-symbol inputs, meant for rankers, are NaN."""
    days = len(history.days)
    given = [
        series if series.ndim == 1 else np.full(days, np.nan)
        for series in map(history.input, names)
    ]
    return np.reshape(given, (-1, days)).T


def listed_today(history: Market, product: str) -> tuple[np.ndarray, np.ndarray]:
    """The expiry and the close of each of today's contracts, padded with NaT and NaN."""
    rows = history.listed(product)[:LISTED_CONTRACTS]
    expiries = np.full(LISTED_CONTRACTS, np.datetime64("NaT", "D"))
    closes = np.full(LISTED_CONTRACTS, np.nan)
    expiries[: len(rows)], closes[: len(rows)] = rows["expiry"], rows["close"]
    return expiries, closes
