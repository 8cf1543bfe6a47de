"""A file or a series of returns or values, under the name that a page gives it."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ...data import InputError
from ...data.funds.nav_table import Unit
from ...data.funds.net_values import NetValues, read_net_values


@dataclass(frozen=True)
class Returns:
    name: str
    values: pd.Series
    """A holder's simple returns by date. After a first NaN, the dates are those of values."""
    reading: NetValues
    """How they were found."""
    path: Path | None = None
    """The file that they were read from."""

    @property
    def symbol(self) -> str | None:
        """The code of the series, such as `000300`, if the file gives one."""
        return self.reading.symbol


def read_returns(path: str | Path, column: str | None = None, unit: Unit | None = None) -> Returns:
    """Read a file of returns or values, for `returns_tearsheet`.

    Parameters
    ----------
    path : str or Path
        A file with a column of dates.
    column : str, optional
        The column to read, if several fit.
    unit : {"value", "fraction", "percent"}, optional
        What the column holds, if the file leaves that unclear.

    Examples
    --------
    >>> daily_returns(result).mul(100).to_csv("both.csv")
    >>> len(returns_tearsheet(read_returns("both.csv", "hedge", "percent")).findings)
    1
    """
    path = Path(path)
    found = named_returns(read_net_values(path, column, unit), column or path.stem, str(path))
    return replace(found, path=path)


def named_returns(reading: NetValues, name: str, source: str) -> Returns:
    """`source` is for messages."""
    if (count := len(reading.returns)) < 3:
        raise InputError(f"{source} has {count} numbers, which is too few to report on.")
    return Returns(name, reading.returns.rename(reading.column), reading)
