"""One fit of the SF-Transformer or a peer network: scaling, linear start and networks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..forecaster import LISTED_CONTRACTS, ShortHistoryError, State
from ..networks.losses import loss_state
from ..networks.problem import Problem
from ..networks.schedule import Device, Schedule
from ..scaling import USER_INPUT_SCALE, fit_scaler, scaled
from ..validation import EarlyStopping, purged_split
from .features import BY_CONTRACT
from .regressions import clipped, fit_slopes, fitted_by
from .samples import BASIS, FEATURE_COUNT, KINDS, MOVE, SIZE, Samples, columns_of
from .shape import Shape
from .spans import Spans

_FEWEST_DAYS = 150
_FUTURES_PRICE, _SPOT_PRICE = ("future_move", "future_60"), ("move", "index_60")
_FUTURES_CARRY = ("future_60", "parity_gap")
_AVERAGED_STEPS, _DECAY = 20, 6
_BLOCK_STEPS = 56
_LOSS_SHARES = ((BASIS, 1), (MOVE, 0.3), (SIZE, 0.3))


@dataclass(frozen=True)
class Learning:
    spans: Spans
    shape: Shape
    schedule: Schedule
    batch_size: int
    seeds: int
    linear_start: bool
    price_only: bool
    has_futures: bool
    stacked: bool
    device: Device

    def fit(self, windows: Iterable[Samples], seeds: Sequence[int]) -> list[State]:
        """A state has networks only if one of them has a shrinkage factor above 0."""
        labelled = ((samples, *samples.labels(self.spans)) for samples in windows)
        if not self.schedule.steps:
            return [self._untrained(*window) for window in labelled]
        from ..networks.ensemble import as_state
        from ..networks.training import Trainer
        from .networks import build

        starts, states = [], []

        def problems() -> Iterator[Problem[EarlyStopping]]:
            for window, seed in zip(labelled, seeds, strict=True):
                start = self._untrained(*window)
                sizes, problem = self._problem(start, *window, seed)
                starts.append((start, sizes))
                yield problem

        trained = Trainer(
            partial(build, self.shape),
            self.schedule,
            self.batch_size,
            self.stacked,
            self.device,
            _AVERAGED_STEPS,
            _DECAY,
        ).train(problems())
        for place in range(len(seeds)):
            networks, monitors, curves = zip(*islice(trained, self.seeds), strict=True)
            (state, sizes) = starts[place]
            factors = np.array([monitor.shrinkage for monitor in monitors])
            if factors.any():
                state = {**state, **as_state(networks), "shrinkage": factors, "sizes": sizes}
            states.append({**state, **loss_state(curves)})
        return states

    def network_outputs(
        self, state: State, past: np.ndarray, closures: np.ndarray, days: np.ndarray
    ) -> np.ndarray:
        """Day by row by span by output: the networks' mean, each times its shrinkage factor.

        A matrix product rounds by its size and by a row's place in it. So each date has a set
        place in a block of a set size, and gives the same bits whichever days go with it.
        """
        result = np.zeros((*past.shape[:2], len(self.spans.ends), len(KINDS)))
        if "shrinkage" not in state:
            return result
        from ..networks.ensemble import run_members, skeleton
        from .networks import build

        size = max(_BLOCK_STEPS // (self.seeds * self.shape.past_steps), 1)
        blocks, places = np.divmod(days.astype(int), size)
        for in_block in blocks == np.unique(blocks)[:, None]:
            given = [np.zeros((size, *values.shape[1:])) for values in (past, closures)]
            given[0][places[in_block]] = past[in_block]
            given[1][places[in_block]] = closures[in_block]
            steps = self._steps(*map(np.concatenate, given))
            copies = [values[None].repeat(self.seeds, axis=0) for values in steps]
            outputs = run_members(skeleton(build, self.shape), state, copies)
            mean = (state["shrinkage"][:, None] * outputs).mean(axis=0) * state["sizes"]
            result[in_block] = mean.reshape(size, *result.shape[1:])[places[in_block]]
        return result

    def _untrained(self, samples: Samples, labels: np.ndarray, weights: np.ndarray) -> State:
        found = int(weights[:, :, -1, MOVE].any(axis=1).sum())
        if found < (needed := _FEWEST_DAYS + 2 * self.spans.ends[-1]):
            raise ShortHistoryError(found, needed)
        state = fit_scaler(samples.inputs[weights[:, :, 0, MOVE] > 0])
        # The contracts share their slopes, so they share their scale.
        tenors, scale = columns_of(*BY_CONTRACT).reshape(-1, LISTED_CONTRACTS), state["scale"]
        scale[tenors] = scale[tenors[:, 1:2]]
        if self.price_only:
            price = _FUTURES_PRICE if self.has_futures else _SPOT_PRICE
            scale[np.setdiff1d(np.arange(FEATURE_COUNT), columns_of(*price))] = 0
        slopes, fitted = self._regressed(state, samples, labels, weights)
        # A size is the deviation of a move, whatever the regression's loss made of it.
        squares = np.minimum((1 + labels[..., SIZE]) / size_factor(fitted[..., SIZE]), 4) ** 2
        known = weights[..., SIZE]
        spread = np.sqrt((known * squares).sum(axis=(0, 1)) / known.sum(axis=(0, 1)))
        return {**state, "slopes": slopes, "spread": np.maximum(spread, 0.1)}

    def _regressed(
        self, state: State, samples: Samples, labels: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The linear start's slopes, and its outputs for every sample."""
        terms = scaled(state, samples.inputs), samples.closures
        for_move = *(_FUTURES_CARRY if self.has_futures else _SPOT_PRICE), "rate", "payout"
        slopes = fit_slopes(*terms, labels, weights, self.spans, for_move) * self.linear_start
        return slopes, fitted_by(slopes, *terms)

    def _problem(
        self, state: State, samples: Samples, labels: np.ndarray, weights: np.ndarray, seed: int
    ) -> tuple[np.ndarray, Problem[EarlyStopping]]:
        """The usual size of each label that is left, and the problem in those units."""
        spans, past, places = self.spans, self.shape.past_steps, np.arange(len(labels))
        known = np.flatnonzero(weights.any(axis=(1, 2, 3)))
        held_out = places >= known[purged_split(known, 1)[1]][0]
        # Each span's labels stop where they would reach into validation.
        before = (places[:, None] + spans.ends <= held_out.argmax())[:, None, :, None]
        # Against a start that had seen the validation days, anything learned would look wrong.
        rest = labels - self._regressed(state, samples, labels, weights * before)[1]
        weights = weights * (before | held_out[:, None, None, None])
        days, products = np.nonzero(weights.any(axis=(2, 3)))
        rest, weights, validation = rest[days, products], weights[days, products], held_out[days]
        sizes = np.ones(rest.shape[1:])
        for span, length in enumerate(spans.lengths):
            for kind, share in _LOSS_SHARES:
                y, w = rest[:, span, kind], weights[:, span, kind]
                y[:] = clipped(y, w)
                sizes[span, kind] = np.sqrt(np.sum(w * y**2) / max(w.sum(), 1)) + 1e-12
                # A long span has as many fewer independent samples.
                w *= share * len(w) / max(w.sum(), 1) / length
        rest /= sizes

        inputs = scaled(state, samples.inputs).astype(np.float32)
        windows = sliding_window_view(np.pad(inputs, ((past - 1, 0), (0, 0), (0, 0))), past, axis=0)
        steps = self._steps(windows[days, products].mT, samples.closures[days])
        validation_set = rest[validation], weights[validation], days[validation]
        monitor = partial(
            EarlyStopping, *validation_set, self.schedule.patience, tuple(spans.lengths), KINDS
        )
        seeds = range(seed, seed + self.seeds)
        return sizes, Problem(steps, rest, weights, ~validation, validation, monitor, seeds)

    def _steps(self, past: np.ndarray, closures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each past step's inputs; and for the steps that give a span, its closures."""
        scales = np.ones(past.shape[-1], np.float32)
        scales[FEATURE_COUNT:] = USER_INPUT_SCALE
        calendar = np.zeros((len(past), self.shape.past_steps - 1, closures.shape[-1]))
        return past * scales, np.hstack([calendar, closures])


def size_factor(outputs: np.ndarray) -> np.ndarray:
    """The forecast size, over what recent ranges suggest."""
    return np.clip(1 + outputs, 0.4, 4)
