"""Reconciles the payouts and splits that a fund's different columns imply."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .events import by_adjusted, by_cumulative, by_growth, by_words
from .moves import MATERIAL, NavMoves

# A wrong value is taken back within this many rows.
_SOON = 30
_AGREEMENT = 0.01
# Splits often bring a unit's value to 1.
_RESET = 5e-4


@dataclass(frozen=True)
class Evidence:
    """Everything has a row for each price."""

    by_role: pd.DataFrame
    """The splits according to each role, with the most precise role first."""
    clashes: pd.Series
    """The role that cannot be squared with the price, on the dates where there is one."""
    overruled: int
    """The dates on which a growth rate does not cover the price's move, and is passed over."""

    @property
    def splits(self) -> pd.Series:
        """An adjusted value takes precedence. Any other column may have missed an event."""
        splits = pd.Series(1.0, self.by_role.index)
        for role in self.by_role.columns[::-1]:
            implied = self.by_role[role]
            if role in ("adjusted", "cumulative"):
                implied = _less_booked(implied, splits)
            splits = (implied if role == "adjusted" else implied.where(implied != 1)).fillna(splits)
        return splits

    def known_from(self, *roles: str) -> pd.Series:
        return self.by_role.filter(roles).notna().any(axis="columns")


def infer_distributions(price: pd.Series, rows: pd.DataFrame, sessions: pd.Series) -> Evidence:
    """`rows` has the roles that may explain `price`.

    A row is read from itself and earlier ones. Whatever uses later rows can only make it a clash.
    """
    by_role, moves = pd.DataFrame(index=price.index), NavMoves.of(price, sessions)
    suspect, overruled = {}, 0
    if "adjusted" in rows:
        by_role["adjusted"] = by_adjusted(price, rows["adjusted"])
    if "cash" in rows or "split" in rows:
        by_role["events"] = by_words(price, rows)
    if "cumulative" in rows:
        by_role["cumulative"], suspect["cumulative"] = by_cumulative(price, rows["cumulative"])
    if "growth" in rows:
        growth = rows["growth"].reindex(price.index)
        implied, suspect["growth"] = by_growth(price, rows["growth"], sessions)
        # Fund sites write 0 for a rate that they lack.
        is_filler = (growth == 0) & (implied != 1) & ~_daily(moves.like_payouts_so_far(), price)
        by_role["growth"] = implied.mask(is_filler)
        suspect["growth"] = suspect["growth"] & ~is_filler
        overruled = (growth.notna() & by_role["growth"].isna() & (sessions > 0))[1:].sum()

    sized = by_role.where(np.isfinite(by_role))
    clashes = pd.Series(None, price.index, object)
    for role in map(str, by_role):
        implied, others = sized[role], sized.drop(columns=role)
        is_material = (implied - 1).abs() > MATERIAL
        undone, undoing = _undone(implied)
        clash = is_material & (
            undone | (_implausible(role, implied, others, price, moves) & ~undoing)
        )
        dropped = clash | (~is_material & _contradicted(role, implied, others))
        # A wrong value's return to the truth is booked if, and only if, the slip was.
        dropped = dropped.mask(undoing & ~clash, dropped.where(undone).ffill().shift() == 1)
        clash |= np.isinf(by_role[role]) & ~_has_event(others)
        by_role[role] = implied.mask(dropped, 1)
        if role in suspect:
            is_settled = others.filter(["adjusted"]).notna().any(axis="columns")
            clash |= suspect[role] & ~(is_settled | _has_event(others))
        clashes = clashes.mask(clash, role)
    return Evidence(by_role, clashes.dropna(), int(overruled))


def _less_booked(implied: pd.Series, booked: pd.Series) -> pd.Series:
    """After a blank, a level shows again the events that other columns have shown since."""
    since = (
        booked.where(implied.isna(), 1)
        .groupby(implied.notna()[::-1].cumsum()[::-1])
        .transform("prod")
    )
    since = since.where(implied.notna().cumsum() > 1, 1)
    rest = implied / since
    return rest.mask((since != 1) & ((rest - 1).abs() < MATERIAL), 1)


def _contradicted(role: str, implied: pd.Series, others: pd.DataFrame) -> pd.Series:
    """The small events that are likelier to be rounding, or a slip in the last digits."""
    if role in ("adjusted", "events"):
        return implied <= 0
    is_backed = (others.div(implied, axis="index") - 1).abs().lt(_AGREEMENT) & (others != 1)
    is_denied = (others.filter(["cumulative", "growth"]) == 1).any(axis="columns")
    return implied.notna() & ((implied < 1) | is_denied) & ~is_backed.any(axis="columns")


def _undone(splits: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The supposed events that the next soon takes back, and those next ones.

    There were no such events: the values between the two are wrong.
    """
    places = np.flatnonzero(splits.notna() & (splits != 1))
    sizes = np.log(np.maximum(splits.to_numpy()[places], 1e-12))
    pairs = (np.abs(sizes[:-1] + sizes[1:]) < np.abs(sizes[:-1]) / 4) & (np.diff(places) < _SOON)
    rows = pd.Series(np.arange(len(splits)), splits.index)
    return rows.isin(places[:-1][pairs]), rows.isin(places[1:][pairs])


def _implausible(
    role: str, implied: pd.Series, others: pd.DataFrame, price: pd.Series, moves: NavMoves
) -> pd.Series:
    """The events that are more likely a wrong number, in that column or in the price."""
    is_event = implied.notna() & (implied != 1)
    is_backed = (others.div(implied, axis="index") - 1).abs().lt(_AGREEMENT).any(axis="columns")
    if role == "events":
        return is_event & others.notna().any(axis="columns") & ~is_backed
    # Units are seldom merged by a little, except to bring their value to 1.
    odd = implied.between(0.8, 1) & (role != "adjusted")
    if role == "growth":
        is_ordinary = ~_daily(moves.beyond(3), price)
        odd |= is_ordinary & ((implied * price / price.shift() - 1).abs() > 6 * moves.deviation)
        if "cumulative" in others:
            odd |= (others["cumulative"] == 1) & ~_daily(moves.like_splits(), price)
    if role == "cumulative" and "growth" in others:
        odd |= (others["growth"] == 1) & (implied < 1)
    odd &= ~(is_backed & _has_event(others))
    # Only the next value can tell a large split from a slipped decimal point.
    is_unlisted = ~_has_event(others.filter(["events"]))
    odd |= ~implied.between(0.2, 5) & is_unlisted & (price.index == price.index[-1])
    return (is_event & odd & ((price - 1).abs() > _RESET)) | (implied <= 0)


def _has_event(implied: pd.DataFrame) -> pd.Series:
    return (implied.notna() & (implied != 1)).any(axis="columns")


def _daily(found: pd.Series, price: pd.Series) -> pd.Series:
    return found.reindex(price.index, fill_value=False)
