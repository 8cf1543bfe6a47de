"""Payouts and splits as fund sites word them, such as 每10份派现金0.5元."""

import re

import numpy as np
import pandas as pd

from ..text import normalize_text

_NUMBER = r"(\d+(?:\.\d+)?)"
_CASH = re.compile(rf"(?:(\d+)(?:份|股)?\D*?)?(?:派|分红|现金|红利)\D*?{_NUMBER}")
_SPLIT = re.compile(
    rf"(?:(\d+)份\D*?)?(?:折算|分拆|拆分|合并)\D*?(?:{_NUMBER}:)?{_NUMBER}(?![\d.:]|元)"
)


def parse_payouts(cells: pd.Series) -> pd.DataFrame:
    """The `cash` for a unit, and the `split` units that it becomes.

    Words that give no size are a `cash` of infinity.
    """
    return pd.DataFrame([*map(_sizes, cells)], cells.index, ["cash", "split"])


def _sizes(words: object) -> tuple[float, float]:
    if not isinstance(words, str) or re.fullmatch(
        r"无|暂无.*|0(?:\.0*)?", text := normalize_text(words)
    ):
        return np.nan, np.nan
    cash, split = _CASH.search(text), _SPLIT.search(text)
    if not (cash or split):
        return np.inf, np.nan
    return (
        float(cash[2]) / (float(cash[1] or 1) or 1) if cash else np.nan,
        float(split[3]) / (float(split[2] or split[1] or 1) or 1) if split else np.nan,
    )
