"""What a fetch needs of each source of data."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from ..importing.parsed_sheet import ParsedSheet
from .downloads import Downloader, DownloadError

Tables = Callable[[str, str], pd.DataFrame]
"""A table by name, with at least the rows of one series."""


class Outcome(NamedTuple):
    """What came of asking for some days. An answer need not have a row for each of them."""

    days: np.ndarray
    answer: Sequence[ParsedSheet] | DownloadError


class Supplier(Protocol):
    @property
    def name(self) -> str:
        """In messages, and in the store's record of gaps."""
        ...

    def missing_days(self, sessions: np.ndarray, tables: Tables) -> np.ndarray:
        """Those of `sessions` that it should give, and that `tables` do not hold."""
        ...

    def read(self, days: np.ndarray, downloader: Downloader) -> Iterator[Outcome]:
        """Asks for `days` in the order given, and only as far as the outcomes are taken."""
        ...


def compact(day: np.datetime64) -> str:
    """`20240102`, as the sites spell a day."""
    return str(day).replace("-", "")
