"""Combination method, stage 3: a regressor for each band of each source.

A source's three are trained on their sum (equation 10). A trailing window's bands trade modes
with each other from day to day; that cancels in the sum, but would swamp a single band.
"""

from functools import partial
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from pydantic import Field, PositiveInt, ValidationInfo, model_validator

from ...data.settings import is_stored, sensible
from ..forecaster import State
from ..networks.losses import loss_state
from ..networks.problem import Problem
from ..networks.schedule import Schedule, Steps
from ..outside.estimators import RegressorSpec, estimator_of
from ..scaling import USER_INPUT_SCALE, fit_scaler, scaled
from ..validation import EarlyStopping, linear_start, purged_split, shrinkage
from .band_estimators import estimate

_INPUT_LIMIT = 5
_SEQUENCE_DAYS = 8
_SEQUENCE_NETWORKS = ("lstm", "gru", "transformer")


class BandSettings(Schedule):
    regressor: RegressorSpec = "mlp"
    """The regressor for each band. `"mlp"` has one hidden layer. `"lstm"`, `"gru"` and
    `"transformer"` read eight sessions. Or name a scikit-learn regressor, such as
    `"sklearn.svm:SVR"`."""
    regressor_settings: dict[str, Any] = Field(default_factory=dict)
    """The arguments of a scikit-learn regressor, such as `{ C = 3 }`."""
    hidden: int = Field(default=8, ge=1, le=1024)
    """The number of hidden units in each band's network."""
    min_rows: Annotated[int, sensible(20, 10_000)] = Field(default=100, ge=20)
    """A source, or its error correction, is used from the first refit that has this many training
    samples."""
    steps: Steps = 200
    """The most training steps. With 0 it keeps the linear regression that it starts from."""
    check_every: PositiveInt = 10
    """The number of training steps between checks of the validation loss."""

    @model_validator(mode="after")
    def _regressor_exists(self, info: ValidationInfo) -> Self:
        try:
            if not (self._is_network or is_stored(info)):
                estimator_of(self.regressor, self.regressor_settings)
        except ValueError as error:
            raise ValueError(
                "regressor must be mlp, lstm, gru, transformer, or a scikit-learn class with its "
                f"regressor_settings ({error})"
            ) from None
        return self

    def unread_settings(self) -> dict[str, str]:
        names = ("regressor_settings",) if self._is_network else ("hidden", *Schedule.model_fields)
        return dict.fromkeys(names, f'regressor is "{self.regressor}"')

    @property
    def _is_network(self) -> bool:
        return self.regressor in ("mlp", *_SEQUENCE_NETWORKS)


class BandRegression(BandSettings):
    """Inputs are source by day by band by input; the other arrays source by day. NaN is a gap.

    `given` is the user's inputs, by day. Every band gets them, and their gaps drop no day.
    """

    def fit(
        self,
        inputs: np.ndarray,
        labels: np.ndarray,
        seed: int,
        premiums: ArrayLike = 0.0,
        given: np.ndarray | None = None,
    ) -> State:
        """A source with too few complete days is left out. `premiums` give a linear start."""
        given = np.empty((inputs.shape[1], 0)) if given is None else given
        windows, premiums = self._windows(inputs), np.broadcast_to(premiums, labels.shape)
        complete = np.isfinite(windows).all(axis=(2, 3, 4)) & np.isfinite(labels + premiums)
        ready = np.flatnonzero(complete.sum(axis=1) >= self.min_rows)
        if not len(ready):
            return {"sources": ready}
        scaler = {f"given.{name}": values for name, values in fit_scaler(given).items()}
        user_inputs, starts, samples = self._given(scaler, given), [], []
        for source in ready:
            days = np.flatnonzero(complete[source])
            terms, moves = np.c_[premiums[source], user_inputs[:, -1]][days], labels[source, days]
            starts.append(start := _start(inputs[source, days], terms, moves))
            rows = _beside(_whitened(windows[source, days], start), user_inputs[days])
            samples.append(_Samples(days, rows, moves - _linear(terms, start).sum(axis=-1)))
        state = {name: np.stack([start[name] for start in starts]) for name in starts[0]}
        state |= {**scaler, "sources": ready}
        fitted = (
            self._networks(state, samples, seed) if self._is_network else self._estimators(samples)
        )
        return {**state, **fitted}

    def predict(self, state: State, inputs: np.ndarray) -> np.ndarray:
        """By source, for the last day. NaN if an input is missing or nothing was fitted."""
        return self.explain(state, inputs)[0]

    def explain(
        self,
        state: State,
        inputs: np.ndarray,
        premiums: ArrayLike = 0.0,
        given: np.ndarray | None = None,
    ) -> np.ndarray:
        """Rows by source: the forecast, the linear start alone, and then effects.

        Those are of the bands, the premium and each given input: how much the forecast differs
        from the one with that at its mean.
        """
        given = np.empty((inputs.shape[1], 0)) if given is None else given
        count, ready = given.shape[1], state["sources"]
        result = np.full((4 + count, len(inputs)), np.nan)
        if not len(ready):
            return result
        windows = self._windows(inputs[ready, -_SEQUENCE_DAYS:])[:, -1:]
        user_inputs = self._given(state, given[-_SEQUENCE_DAYS:])[-1]
        latest = np.broadcast_to(premiums, inputs.shape[:2])[ready, -1]
        linear = _linear(np.c_[latest, np.tile(user_inputs[-1], (len(ready), 1))], state).T
        learned = np.zeros((2 + count, len(ready)))
        if state["shrinkage"].any():
            # As it is, without the bands, and without each given input.
            kept = 1 - np.eye(2 + count)
            bands = _whitened(np.nan_to_num(windows), state) * kept[:, 1, None, None, None]
            learned = (
                state["shrinkage"]
                * self._run(state, _beside(bands, user_inputs * kept[:, None, 2:])).T
            )
        effects, start = learned[0] - learned[1:], linear.sum(axis=0)
        rows = [
            start + learned[0],
            start,
            effects[0],
            linear[0],
            *(linear[1:] + effects[1:]),
        ]
        result[:, ready] = np.where(np.isfinite(windows).all(axis=(1, 2, 3, 4)), rows, np.nan)
        return result

    def _given(self, state: State, given: np.ndarray) -> np.ndarray:
        """Day by the days that the regressor sees, by scaled input."""
        values = scaled({name: state[f"given.{name}"] for name in ("mean", "scale")}, given)
        return np.nan_to_num(self._windows(values[None, :, None])[0, :, :, 0])

    def _windows(self, inputs: np.ndarray) -> np.ndarray:
        """Source by day by the days that the regressor sees, by band by input."""
        days = _SEQUENCE_DAYS if self.regressor in _SEQUENCE_NETWORKS else 1
        padded = np.pad(inputs, ((0, 0), (days - 1, 0), (0, 0), (0, 0)), constant_values=np.nan)
        return np.moveaxis(sliding_window_view(padded, days, axis=1), -1, 2)

    def _networks(self, state: State, samples: list["_Samples"], seed: int) -> State:
        if not self.steps:
            return {"shrinkage": np.zeros(len(samples))}
        from ..networks.ensemble import as_state
        from ..networks.training import Trainer
        from .band_networks import band_network

        problems = []
        for network_seed, (days, rows, labels) in enumerate(samples, start=seed):
            (training, held_out), weights = purged_split(days, 1), np.ones(len(days))
            validation = (
                labels[held_out, None, None],
                weights[held_out, None, None],
                days[held_out],
            )
            monitor = partial(EarlyStopping, *validation, self.patience)
            seeds = range(network_seed, network_seed + 1)
            problems.append(Problem((rows,), labels, weights, training, held_out, monitor, seeds))
        build = partial(band_network, *self._sizes(state, samples[0].rows))
        trained = Trainer(build, self, stacked=True).train(problems)
        networks, monitors, curves = zip(*trained, strict=True)
        shrinkage = np.array([monitor.shrinkage.item() for monitor in monitors])
        return {**as_state(networks), **loss_state(curves), "shrinkage": shrinkage}

    def _estimators(self, samples: list["_Samples"]) -> State:
        """Nothing is chosen on the validation days, so all of them measure the shrinkage."""
        state, factors = {}, []
        for place, (days, rows, labels) in enumerate(samples):
            training, held_out = purged_split(days, 1)
            training_set = rows[training, -1], labels[training]
            state |= {f"rows.{place}": training_set[0], f"labels.{place}": training_set[1]}
            predicted = estimate(
                self.regressor, self.regressor_settings, *training_set, rows[held_out, -1]
            )
            factors.append(shrinkage(predicted * labels[held_out], predicted**2))
        return {**state, "shrinkage": np.array(factors)}

    def _run(self, state: State, rows: np.ndarray) -> np.ndarray:
        if not self._is_network:
            named = (self.regressor, self.regressor_settings)
            training_set = [(state[f"rows.{i}"], state[f"labels.{i}"]) for i in range(len(rows))]
            return np.array(
                [
                    estimate(*named, *pair, x[:, -1])
                    for pair, x in zip(training_set, rows, strict=True)
                ]
            )
        from ..networks.ensemble import run_members, skeleton
        from .band_networks import band_network

        return run_members(skeleton(band_network, *self._sizes(state, rows)), state, [rows])

    def _sizes(self, state: State, rows: np.ndarray) -> tuple[str, int, int, int, int]:
        given = len(state["given.mean"])
        return self.regressor, rows.shape[-1] - given, self.hidden, rows.shape[-3], given


class _Samples(NamedTuple):
    """One source's complete days, their inputs, and what the linear start left of their labels."""

    days: np.ndarray
    rows: np.ndarray
    labels: np.ndarray


def _start(rows: np.ndarray, terms: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """One source's linear start, and what makes each band's inputs uncorrelated with variance 1.

    The inputs are large and nearly equal, so gradient descent would otherwise hardly find what
    differs between them.
    """
    centred = (rows - rows.mean(axis=0)).transpose(1, 0, 2)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / len(rows))
    used = variances > np.maximum(1e-8 * variances[:, -1:], 1e-20)
    return {
        "mean": rows.mean(axis=0)[None, None],
        "whitener": (axes * (used / np.sqrt(np.where(used, variances, 1)))[:, None])[None, None],
        "usual": terms.mean(axis=0),
        "slopes": linear_start(terms - terms.mean(axis=0), labels[:, None])[:, 0],
    }


def _linear(terms: np.ndarray, start: State) -> np.ndarray:
    """What the premium, and each given input, adds."""
    return start["slopes"] * (terms - start["usual"])


def _beside(bands: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Each band's inputs, and then the given ones."""
    shared = np.broadcast_to(
        USER_INPUT_SCALE * given[..., None, :], (*bands.shape[:-1], given.shape[-1])
    )
    return np.concatenate([bands, shared], axis=-1)


def _whitened(windows: np.ndarray, start: State) -> np.ndarray:
    white = ((windows - start["mean"])[..., None, :] @ start["whitener"])[..., 0, :]
    return white.clip(-_INPUT_LIMIT, _INPUT_LIMIT)
