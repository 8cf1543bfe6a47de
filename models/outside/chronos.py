"""A pretrained Chronos model, which is shown the recent closes and never trained."""

import datetime as dt
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import ValidationInfo, model_validator

from ...data import Market, Source
from ...data.exchange.calendar import to_day
from ...data.settings import is_stored, sensible
from ...wording import Message
from ..forecaster import Forecaster, State, remarks_on
from .blocks import in_blocks, session_numbers
from .pretrained import check_installed, fingerprint_of, folder_of, pipeline_in

# Each family's release, from the library's list. Its training data can be no later.
_RELEASED = {
    "amazon/chronos-t5-": dt.date(2024, 3, 13),
    "amazon/chronos-bolt-": dt.date(2024, 11, 26),
    "amazon/chronos-2": dt.date(2025, 10, 20),
    "amazon/chronos-3-": dt.date(2026, 12, 6),
}
_BLOCK_DAYS = 8


class Chronos(Forecaster):
    """Its forecast is the median of each subject's own path."""

    model: str = "amazon/chronos-bolt-tiny"
    """A name on the Hugging Face hub, or a folder with `config.json` and `.safetensors` weights.
    Only Chronos-Bolt is tested."""
    context_days: Annotated[int, sensible(16, 10_000, "It is in sessions")] = 512
    """The number of sessions of closes that it is shown."""
    trained_until: dt.date | None = None
    """The last day that its training data may include. By default it is the release date, for
    Amazon's models."""

    @model_validator(mode="after")
    def _is_installed(self, info: ValidationInfo) -> Self:
        if not is_stored(info):
            check_installed()
        return self

    @property
    def seen_through(self) -> dt.date | None:
        """None if it may have seen any day."""
        released = (day for family, day in _RELEASED.items() if self.model.startswith(family))
        return self.trained_until or next(released, None)

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(folder_of(self.model))

    @property
    def reads(self) -> Sequence[Source]:
        return self.requires

    @property
    def lookback(self) -> int:
        return self.context_days

    @property
    def details(self) -> tuple[str, ...]:
        return ("maybe_trained_on",)

    def fit(self, history: Market, seed: int) -> State:
        return {}

    def predict(self, state: State, history: Market) -> np.ndarray:
        return self.predict_days(state, [history])[0]

    def predict_days(self, state: State, histories: Sequence[Market]) -> np.ndarray:
        from chronos import ChronosBoltPipeline

        paths = np.array([*map(self._paths, histories)])
        closes = paths[..., -1:]
        # The model is shown a flat path for a subject that has no close, and so no forecast.
        relative = np.where(np.isnan(closes), 1, paths / closes)
        pipeline = pipeline_in(folder_of(self.model))
        # Later families can let the series of one call inform each other.
        size = _BLOCK_DAYS if isinstance(pipeline, ChronosBoltPipeline) else 1
        medians = partial(_medians, pipeline, max(self.horizons))
        growth = in_blocks(medians, relative, session_numbers(histories), size)
        prices = closes * growth[..., np.array(self.horizons) - 1]
        last = self.seen_through
        is_seen = np.array([last is None or history.today <= to_day(last) for history in histories])
        return np.column_stack([prices.reshape(len(histories), -1), is_seen])

    def remarks(self, details: pd.DataFrame) -> Sequence[Message]:
        return remarks_on({Message.of("signals.maybe_trained_on"): details["maybe_trained_on"] > 0})

    def _paths(self, history: Market) -> np.ndarray:
        """Subject by each of `context_days`, with no jump at a roll, and NaN before the data."""
        paths = [history.spot(self.target.spot)["last"]]
        if self.target.product:
            main = history.main(self.target.product)
            paths.append(main["last"] * main["factor"] / main["factor"][-1])
        before = self.context_days - len(history.days)
        return np.pad(paths, ((0, 0), (before, 0)), constant_values=np.nan)


def _medians(pipeline: Any, steps: int, paths: np.ndarray) -> np.ndarray:
    """Each path's next `steps`. The first family draws samples, and so needs the seed."""
    import torch

    from ..networks.ensemble import one_thread

    context = [*torch.tensor(paths.reshape(-1, paths.shape[-1]), dtype=torch.float32)]
    with one_thread(), torch.random.fork_rng([]), warnings.catch_warnings(action="ignore"):
        torch.manual_seed(0)
        medians, _ = pipeline.predict_quantiles(context, steps, quantile_levels=[0.5])
    return np.array([median.numpy() for median in medians], float).reshape(*paths.shape[:-1], steps)
