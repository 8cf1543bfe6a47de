"""What a run says of the session after its last: forecasts, target positions and orders."""

import datetime as dt
from dataclasses import dataclass

import pandas as pd

from .setup.config import Config

_BOUNDS = ["lo80", "hi80", "lo95", "hi95"]
_KEYS = ["strategy", "instrument"]
_SHOWN_ROWS = 60


@dataclass(frozen=True, repr=False)
class Signals:
    """The forecasts and target positions after a run's last close. `Run.signals` makes one.

    Attributes
    ----------
    date, session : datetime.date
        That close, and the next session.
    forecasts : pandas.DataFrame
        `model, subject, horizon, target_date, last, forecast`, the `return` from `last` to
        `forecast` as a fraction, and the 80% and 95% intervals, in prices.
    positions : pandas.DataFrame
        `strategy, instrument, held, target`, in signed lots or units, for the backtest's account.
        `target` is what is held if the orders fill, leaving out those that are `contingent`.
    orders : pandas.DataFrame
        `strategy, instrument, quantity, type, limit, contingent, why`.
    scores : pandas.DataFrame
        `model, symbol, score`, best first. It is empty without a universe.

    Examples
    --------
    >>> signals = result.signals()
    >>> signals.positions.query("target < 0")["strategy"].tolist()
    ['hedge']
    """

    date: dt.date
    session: dt.date
    forecasts: pd.DataFrame
    positions: pd.DataFrame
    orders: pd.DataFrame
    scores: pd.DataFrame

    @classmethod
    def of(
        cls,
        config: Config,
        session: dt.date,
        forecasts: pd.DataFrame,
        scores: pd.DataFrame,
        positions: pd.DataFrame,
        orders: pd.DataFrame,
    ) -> "Signals":
        """From a run's whole tables."""
        day = pd.concat([forecasts["origin"], positions["date"], orders["date"]]).max()
        rows = forecasts[(forecasts["origin"] == day) & forecasts["model"].isin([*config.models])]
        latest = rows[["model", "subject", "horizon", "target_date", "last", "forecast"]]
        latest = latest.assign(**{"return": rows["forecast"] / rows["last"] - 1})
        scores = scores[scores["date"] == day].drop(columns="date")
        return cls(
            day.date(),
            session,
            latest.join(rows[_BOUNDS]).reset_index(drop=True),
            _targets([*config.strategies], positions[positions["date"] == day], orders),
            orders.drop(columns="date"),
            scores.sort_values(["model", "score"], ascending=[True, False], ignore_index=True),
        )

    @property
    def heading(self) -> str:
        return f"After the close of {self.date}, for the session of {self.session}"

    def __repr__(self) -> str:
        tables = (
            f"{name}\n{rows.to_string(index=False, max_rows=_SHOWN_ROWS)}"
            for name, rows in self._tables()
        )
        return "\n\n".join([self.heading, *tables])

    def _repr_html_(self) -> str:
        tables = (
            f"<h4>{name}</h4>{rows.to_html(index=False, max_rows=_SHOWN_ROWS, na_rep='')}"
            for name, rows in self._tables()
        )
        return f"<p>{self.heading}</p>{''.join(tables)}"

    def _tables(self) -> list[tuple[str, pd.DataFrame]]:
        names = "forecasts", "scores", "positions", "orders"
        return [(name, getattr(self, name)) for name in names if len(getattr(self, name))]


def _targets(strategies: list[str], held: pd.DataFrame, orders: pd.DataFrame) -> pd.DataFrame:
    """A strategy that is flat and stays so has one row of zeros, with no instrument."""
    changes = orders[~orders["contingent"]]
    rows = pd.concat([held.assign(held=held["quantity"]), changes.assign(held=0)])
    flat = [name for name in strategies if name not in {*rows["strategy"]}]
    rows = pd.concat([rows, pd.DataFrame({"strategy": flat, "instrument": ""}, dtype=str)])
    totals = rows.groupby(_KEYS, sort=False)[["held", "quantity"]].sum().astype(int).reset_index()
    order = totals["strategy"].map(strategies.index).argsort(kind="stable")
    return totals.iloc[order].rename(columns={"quantity": "target"}).reset_index(drop=True)
