"""A universe's membership in the audit's scenarios: who joins or leaves later must not matter."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...data import Market
from ...data.market.market import MEMBERS
from ...data.market.universe import membership_changes, panels


def spells_of(market: Market) -> pd.DataFrame:
    """`symbol, from, to`, as `read_members` gives them."""
    changes = pd.DataFrame(market.rows(MEMBERS))
    next_change = changes.groupby("symbol")["date"].shift(-1)
    spells = changes.assign(**{"from": changes["date"], "to": next_change - pd.Timedelta(days=1)})
    return spells.loc[changes["member"], ["symbol", "from", "to"]]


def cut_spells(spells: pd.DataFrame, day: np.datetime64) -> pd.DataFrame:
    """As they were known on `day`: nobody joins later, and nobody leaves."""
    known = spells[spells["from"] <= day]
    return known.assign(to=known["to"].where(known["to"] < day))


def scrambled_spells(spells: pd.DataFrame, day: np.datetime64) -> pd.DataFrame:
    """After `day`, every second member leaves, and every other symbol of the universe joins."""
    known = cut_spells(spells, day)
    is_member = known["to"].isna()
    leaves = is_member & (is_member.cumsum() % 2 == 0)
    joiners = sorted({*spells["symbol"]} - {*known.loc[is_member, "symbol"]})
    joining = pd.DataFrame({"symbol": pd.array(joiners, "str"), "from": pd.Timestamp(day + 1)})
    return pd.concat([known.assign(to=known["to"].mask(leaves, pd.Timestamp(day))), joining])


def with_spells(market: Market, spells: pd.DataFrame) -> Market:
    """Unlike `with_universe`, it takes a day on which there are no members yet."""
    series = {**market.series, MEMBERS: membership_changes(spells, market.days)}
    return replace(market, series={**series, **panels(market.days, series)})
