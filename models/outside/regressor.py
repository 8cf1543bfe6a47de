"""Any scikit-learn regressor as a model, with no code."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, ValidationInfo, model_validator

from ...data import Market, Source
from ...data.market.volatility import trailing_volatility
from ...data.settings import Settings, is_stored
from ...wording import Message
from ..forecaster import Forecaster, ShortHistoryError, State, remarks_on
from .blocks import session_numbers
from .estimators import FOLDS, Choice, RegressorSpec, best_choice, estimator_of, fitted, predictions
from .features import LOOKBACK, feature_rows

MAX_CHOICES = 500
_MIN_SAMPLES, _MIN_KNOWN = 100, 30
_FEATURE_LIMIT = 5


class RegressorSettings(Settings):
    """Which regressor, and the values of its settings to choose from."""

    regressor: RegressorSpec
    """A class with scikit-learn's interface, as `module:Class`, such as `"lightgbm:LGBMRegressor"`.
    In Python it may also be an estimator."""
    regressor_settings: dict[str, Any] = Field(default_factory=dict)
    """The regressor's arguments. A list holds values to choose from, by validation within each
    training window."""

    @model_validator(mode="after")
    def _can_be_made(self, info: ValidationInfo) -> Self:
        if is_stored(info):
            return self
        if not 1 <= (count := math.prod(map(len, self._lists.values()))) <= MAX_CHOICES:
            raise ValueError(
                f"the lists in regressor_settings make {count:,} choices, and it takes 1 to "
                f"{MAX_CHOICES}"
            )
        for choice in self._choices():
            estimator_of(self.regressor, choice)
        return self

    @property
    def _lists(self) -> dict[str, list[Any]]:
        settings = self.regressor_settings.items()
        return {name: value if isinstance(value, list) else [value] for name, value in settings}

    @property
    def _tuned(self) -> dict[str, list[Any]]:
        return {name: values for name, values in self._lists.items() if len(values) > 1}

    def _choices(self) -> list[Choice]:
        lists = self._lists
        return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


class Regressor(Forecaster, RegressorSettings):
    """One estimator for each subject and horizon learns the log move, in deviations.

    A fit keeps its rows and its choices, from which the estimators are made again. So any
    regressor will do, and nothing is pickled.
    """

    @property
    def reads(self) -> Sequence[Source]:
        return (*self.requires, *self.input_sources)

    @property
    def lookback(self) -> int:
        return LOOKBACK

    @property
    def details(self) -> tuple[str, ...]:
        chosen = (f"chosen_{name}_{h}" for h in self.horizons for name in self._tuned)
        return (*chosen, *(f"without_{name}" for name in self.input_names))

    def inputs(self, history: Market, origins: np.ndarray) -> np.ndarray:
        return feature_rows(history, self.target, self.input_names, origins)

    def fit(self, history: Market, seed: int) -> State:
        origins = np.arange(LOOKBACK - 1, len(history.days))
        labels = self._labels(history, origins)
        found = int(np.isfinite(labels).sum(axis=-1).min())
        if found < (needed := _MIN_SAMPLES + (FOLDS + 1) * max(self.horizons)):
            raise ShortHistoryError(found, needed)
        features = pd.DataFrame(self.inputs(history, origins))
        # A feature that is hardly known, or never changes, is 0 until the next refit.
        deviation = features.std().where(
            (features.count() >= _MIN_KNOWN) & (features.nunique() > 1)
        )
        state = {"mean": features.mean().to_numpy(), "deviation": deviation.to_numpy()}
        rows = _scaled(features.to_numpy(), state)
        choices = self._choices()
        chosen = [
            best_choice(self.regressor, choices, seed, *_known(rows, moves), horizon)
            for moves, horizon in zip(labels[0], self.horizons, strict=True)
        ]
        training_set = {"rows": rows, "labels": labels, "chosen": chosen, "seed": seed}
        return state | {name: np.asarray(values) for name, values in training_set.items()}

    def predict(self, state: State, history: Market) -> np.ndarray:
        return self.predict_days(state, [history])[0]

    def predict_days(self, state: State, histories: Sequence[Market]) -> np.ndarray:
        choices, last = self._choices(), np.array([-1])
        chosen = [choices[at] for at in state["chosen"]]
        seed = int(state["seed"])
        estimators = [
            fitted(self.regressor, choice, seed, *_known(state["rows"], labels))
            for subject in state["labels"]
            for choice, labels in zip(chosen, subject, strict=True)
        ]
        features = np.vstack([self.inputs(one, last + len(one.days)) for one in histories])
        moves = predictions(estimators, _scaled(features, state), session_numbers(histories))
        picks = [self._shown(name, choice[name]) for choice in chosen for name in self._tuned]
        results = []
        for history, move in zip(histories, moves, strict=True):
            closes = np.array([history.bars(subject)["last"][last] for subject in self.subjects])
            growth = np.exp(move.reshape(len(closes), -1) * self._deviations(history, last).T)
            absent = [np.isnan(history.input(name)[-1]) for name in self.input_names]
            results.append(np.concatenate([np.ravel(closes * growth), picks, absent]))
        return np.array(results)

    def remarks(self, details: pd.DataFrame) -> Sequence[Message]:
        days = {}
        for name in self.input_names:
            days[Message.of("signals.without", name=name)] = details[f"without_{name}"] > 0
        remarks = remarks_on(days)
        for name, values in self._tuned.items():
            picks = details[[f"chosen_{name}_{h}" for h in self.horizons]].to_numpy()
            shares = [
                Message.of("signals.share", value=str(value), share=share)
                for value in values
                if (share := np.mean(picks == self._shown(name, value)))
            ]
            remarks.append(Message.of("signals.tuned", setting=name, shares=shares))
        return remarks

    def _shown(self, name: str, value: Any) -> float:
        """A number as it is, and anything else by its place in the list, from 0."""
        values = self._lists[name]
        return value if all(isinstance(one, int | float) for one in values) else values.index(value)

    def _deviations(self, history: Market, origins: np.ndarray) -> np.ndarray:
        """Horizon by origin."""
        daily = trailing_volatility(history.spot(self.target.spot)["last"])[origins]
        return np.sqrt(self.horizons)[:, None] * daily

    def _labels(self, history: Market, origins: np.ndarray) -> np.ndarray:
        """Subject by horizon by origin; NaN where the outcome is not known yet."""
        targets, moves = origins + np.array(self.horizons)[:, None], []
        for bars in map(history.bars, self.subjects):
            closes = np.append(bars["close"], np.full(max(self.horizons), np.nan))
            moves.append(np.log(closes[targets] / bars["last"][origins]))
        return np.array(moves) / self._deviations(history, origins)


def _scaled(features: np.ndarray, state: State) -> np.ndarray:
    """What is not known counts as the training window's mean."""
    standard = np.nan_to_num((features - state["mean"]) / state["deviation"])
    return standard.clip(-_FEATURE_LIMIT, _FEATURE_LIMIT)


def _known(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rows[np.isfinite(labels)], labels[np.isfinite(labels)]
