"""Weighs what a fund's columns say against each other, to settle its payouts and splits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .events import by_adjusted, by_cumulative, by_growth, by_words
from .moves import MATERIAL, Moves

# A wrong value is taken back within this many rows.
_SOON = 30
_AGREEMENT = 0.01
# Splits often bring a unit's value to 1.
_RESET = 5e-4


@dataclass(frozen=True)
class Evidence:
    """Everything has a row for each price."""

    said: pd.DataFrame
    """The splits according to each role, with the most precise role first."""
    clashes: pd.Series
    """The role that cannot be squared with the price, on the dates where there is one."""
    overruled: int
    """The dates on which a growth rate does not cover the price's move, and is passed over."""

    @property
    def splits(self) -> pd.Series:
        """An adjusted value has the last word. Any other column may have missed an event."""
        splits = pd.Series(1.0, self.said.index)
        for role in self.said.columns[::-1]:
            own = self.said[role]
            if role in ("adjusted", "cumulative"):
                own = _less_booked(own, splits)
            splits = (own if role == "adjusted" else own.where(own != 1)).fillna(splits)
        return splits

    def known_from(self, *roles: str) -> pd.Series:
        return self.said.filter(roles).notna().any(axis="columns")


def infer_distributions(price: pd.Series, rows: pd.DataFrame, sessions: pd.Series) -> Evidence:
    """`rows` has the roles that may explain `price`.

    A row is read from itself and earlier ones. Whatever uses later rows can only make it a clash.
    """
    said, moves = pd.DataFrame(index=price.index), Moves.of(price, sessions)
    doubted, overruled = {}, 0
    if "adjusted" in rows:
        said["adjusted"] = by_adjusted(price, rows["adjusted"])
    if "cash" in rows or "split" in rows:
        said["events"] = by_words(price, rows)
    if "cumulative" in rows:
        said["cumulative"], doubted["cumulative"] = by_cumulative(price, rows["cumulative"])
    if "growth" in rows:
        growth = rows["growth"].reindex(price.index)
        own, doubted["growth"] = by_growth(price, rows["growth"], sessions)
        # Fund sites write 0 for a rate that they lack.
        is_filler = (growth == 0) & (own != 1) & ~_daily(moves.like_payouts_so_far(), price)
        said["growth"], doubted["growth"] = own.mask(is_filler), doubted["growth"] & ~is_filler
        overruled = (growth.notna() & said["growth"].isna() & (sessions > 0))[1:].sum()

    sized = said.where(np.isfinite(said))
    clashes = pd.Series(None, price.index, object)
    for role in map(str, said):
        own, others = sized[role], sized.drop(columns=role)
        is_material = (own - 1).abs() > MATERIAL
        undone, undoing = _undone(own)
        clash = is_material & (undone | (_unbelievable(role, own, others, price, moves) & ~undoing))
        dropped = clash | (~is_material & _contradicted(role, own, others))
        # A wrong value's return to the truth is booked if, and only if, the slip was.
        dropped = dropped.mask(undoing & ~clash, dropped.where(undone).ffill().shift() == 1)
        clash |= np.isinf(said[role]) & ~_has_event(others)
        said[role] = own.mask(dropped, 1)
        if role in doubted:
            is_settled = others.filter(["adjusted"]).notna().any(axis="columns")
            clash |= doubted[role] & ~(is_settled | _has_event(others))
        clashes = clashes.mask(clash, role)
    return Evidence(said, clashes.dropna(), int(overruled))


def _less_booked(own: pd.Series, booked: pd.Series) -> pd.Series:
    """After a blank, a level shows again the events that other columns have told of since."""
    since = booked.where(own.isna(), 1).groupby(own.notna()[::-1].cumsum()[::-1]).transform("prod")
    since = since.where(own.notna().cumsum() > 1, 1)
    rest = own / since
    return rest.mask((since != 1) & ((rest - 1).abs() < MATERIAL), 1)


def _contradicted(role: str, own: pd.Series, others: pd.DataFrame) -> pd.Series:
    """The small events that are likelier to be rounding, or a slip in the last digits."""
    if role in ("adjusted", "events"):
        return own <= 0
    is_backed = (others.div(own, axis="index") - 1).abs().lt(_AGREEMENT) & (others != 1)
    is_denied = (others.filter(["cumulative", "growth"]) == 1).any(axis="columns")
    return own.notna() & ((own < 1) | is_denied) & ~is_backed.any(axis="columns")


def _undone(splits: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The supposed events that the next soon takes back, and those next ones.

    There were no such events: the values between the two are wrong.
    """
    places = np.flatnonzero(splits.notna() & (splits != 1))
    sizes = np.log(np.maximum(splits.to_numpy()[places], 1e-12))
    pairs = (np.abs(sizes[:-1] + sizes[1:]) < np.abs(sizes[:-1]) / 4) & (np.diff(places) < _SOON)
    rows = pd.Series(np.arange(len(splits)), splits.index)
    return rows.isin(places[:-1][pairs]), rows.isin(places[1:][pairs])


def _unbelievable(
    role: str, own: pd.Series, others: pd.DataFrame, price: pd.Series, moves: Moves
) -> pd.Series:
    """The events that are more likely a wrong number, in that column or in the price."""
    is_event = own.notna() & (own != 1)
    is_backed = (others.div(own, axis="index") - 1).abs().lt(_AGREEMENT).any(axis="columns")
    if role == "events":
        return is_event & others.notna().any(axis="columns") & ~is_backed
    # Units are seldom merged by a little, except to bring their value to 1.
    odd = own.between(0.8, 1) & (role != "adjusted")
    if role == "growth":
        is_ordinary = ~_daily(moves.beyond(3), price)
        odd |= is_ordinary & ((own * price / price.shift() - 1).abs() > 6 * moves.deviation)
        if "cumulative" in others:
            odd |= (others["cumulative"] == 1) & ~_daily(moves.like_splits(), price)
    if role == "cumulative" and "growth" in others:
        odd |= (others["growth"] == 1) & (own < 1)
    odd &= ~(is_backed & _has_event(others))
    # Only the next value can tell a large split from a slipped decimal point.
    is_unlisted = ~_has_event(others.filter(["events"]))
    odd |= ~own.between(0.2, 5) & is_unlisted & (price.index == price.index[-1])
    return (is_event & odd & ((price - 1).abs() > _RESET)) | (own <= 0)


def _has_event(said: pd.DataFrame) -> pd.Series:
    return (said.notna() & (said != 1)).any(axis="columns")


def _daily(found: pd.Series, price: pd.Series) -> pd.Series:
    return found.reindex(price.index, fill_value=False)
