"""Where a paper account stands, read from its journal alone."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...data import InputError, Market
from ...wording import Message, label
from ..accounting.cash_record import breach_counts
from ..accounting.fill_checks import is_contract
from ..accounting.instruments import Instruments
from ..accounting.records import ROW_TYPES
from ..forecasting.forecast_table import ModelTables
from ..run_folder import Run
from ..runner import assemble
from .account import PaperAccount, open_account
from .estimates import estimate_warnings
from .evening import Evening, reconcilers_of
from .journal.database import Journal
from .journal.forecasts import journal_details, journal_forecasts
from .journal.notices import days_named, last_notes, standing_notices
from .journal.scores import as_table, given_scores
from .night import HeldFuture, Night
from .orders import StandingOrders, standing_evening
from .scores import forecast_scores

_DAY = ["strategy", "date"]


@dataclass(frozen=True)
class Status:
    """The result of `paper_status`. Amounts are in the market's currency.

    Examples
    --------
    >>> status = paper_status("practice")
    >>> str(status.date), status.balances["deposits"].tolist()
    ('2023-11-14', [0.0, 0.0])
    """

    start: dt.date
    date: dt.date
    """The last booked day."""
    name: str
    """The account's name, with its config's title."""
    evening: Evening
    sheet: StandingOrders | None
    """That evening's orders, if it gave any."""
    balances: pd.DataFrame
    """By `strategy`: `equity, margin, free_cash, deposits, profit_today, profit, shortfall`."""
    cash: pd.DataFrame
    """By `strategy` that has held futures: `futures_cash, share_cash, cash_needed, cash_lacking`,
    and `cash_nights, cash_breaches`: the nights on which cash at risk was tested, and exceeded.
    """
    positions: pd.DataFrame
    """`strategy, instrument, quantity, price, value`."""
    rolls: pd.DataFrame
    """For each future held: `strategy, instrument, quantity, expiry, roll_by, sessions_left`."""
    shortfalls: pd.DataFrame
    """`strategy, date, instrument, simulated, real, shortfall`: quantities, and the amount lost."""
    forecasts: pd.DataFrame
    """The last evening's, with `written_at`."""
    scores: pd.DataFrame
    """The latest forecasts' MAE ratio and coverage, beside their ranges in the backtest."""
    evenings: pd.DataFrame
    """`date, written_at, in_time`: whether its forecasts were written before the next auction."""
    notices: list[Message]
    warnings: list[Message]
    run: Run
    """The account's history as a run."""


def paper_status(account: str | Path, out: str | Path | None = None) -> Status:
    """Read where a paper account stands after its last step.

    Parameters
    ----------
    account : str or Path
        The account's folder.
    out : str or Path, optional
        A folder in which to save the account as a run, to report on.

    Returns
    -------
    Status
        Its balances, positions, coming rolls and forecasts.

    Examples
    --------
    >>> paper_status("practice").positions.query("strategy == 'hedge'")["instrument"].tolist()
    ['H00300', 'IF2311']
    """
    with open_account(account, "status") as paper:
        journal, market, config = paper.journal, paper.seen, paper.experiment.config
        if market is None or (evening := standing_evening(paper)) is None:
            raise InputError(
                f"The account starts on {paper.start}, and has booked no day yet. "
                "Run `paper_step()`."
            )
        books = {table: journal.read(table).drop(columns="entry") for table in ROW_TYPES}
        forecasts, deposits = journal_forecasts(journal), journal.read("deposits")
        deposits = deposits[deposits["date"] <= market.today]
        instruments = Instruments(market, paper.experiment.rules)
        positions = _positions(books["positions"], instruments)
        shortfalls = _shortfalls(paper, books["fills"], instruments)
        status = Status(
            start=paper.start,
            date=paper.booked_through,
            name=" · ".join(filter(None, [paper.name, label(paper.title, config.report.language)])),
            evening=evening,
            sheet=evening.orders,
            balances=_balances(books, deposits, shortfalls),
            cash=_cash(books, evening.nights),
            positions=positions,
            rolls=positions[["strategy", "instrument"]].merge(_rolls(evening.nights)),
            shortfalls=shortfalls,
            forecasts=journal.timed(forecasts[forecasts["origin"] == market.today]),
            scores=forecast_scores(forecasts, config),
            evenings=_evenings(paper, market),
            notices=standing_notices(journal),
            warnings=evening.warnings,
            run=_as_run(paper, market, forecasts, books, deposits),
        )
    if out is not None:
        status.run.save(out)
    return status


def _balances(
    books: dict[str, pd.DataFrame], deposits: pd.DataFrame, shortfalls: pd.DataFrame
) -> pd.DataFrame:
    last = books["equity"].groupby("strategy", sort=False).last()
    profits = books["profit"].set_index(_DAY).sum(axis="columns").groupby("strategy")
    columns = {
        "free_cash": last["cash"] - last["margin"],
        "deposits": deposits.groupby("strategy")["amount"].sum(),
        "profit_today": profits.last(),
        "profit": profits.sum(),
        "shortfall": shortfalls.groupby("strategy")["shortfall"].sum(),
    }
    return last[["equity", "margin"]].assign(**columns).astype(float).fillna(0).reset_index()


def _cash(books: dict[str, pd.DataFrame], tonight: list[Night]) -> pd.DataFrame:
    nights = books["equity"].merge(books["exposure"])
    nights = nights[nights["cash_needed"].gt(0).groupby(nights["strategy"]).transform("any")]
    last = nights.drop_duplicates("strategy", keep="last").set_index("strategy")
    needed = {night.strategy: night.cash_needed for night in tonight}
    lacking = {night.strategy: max(-night.spare, 0) for night in tonight}
    cash_by_strategy = (
        last[["futures_cash", "share_cash"]]
        .assign(
            cash_needed=pd.Series(needed, dtype=float), cash_lacking=pd.Series(lacking, dtype=float)
        )
        .loc[last.index]
    )
    return cash_by_strategy.join(breach_counts(nights)).reset_index()


def _positions(held: pd.DataFrame, instruments: Instruments) -> pd.DataFrame:
    rows = held[held["date"] == instruments.market.today].drop(columns="date")
    multipliers = [instruments.named(code).multiplier for code in rows["instrument"]]
    return rows.assign(value=rows["quantity"] * rows["price"] * multipliers)


def _rolls(nights: list[Night]) -> pd.DataFrame:
    rows = [(night.strategy, *held) for night in nights for held in night.futures]
    columns = ["strategy", *HeldFuture._fields]
    dates = dict.fromkeys(("expiry", "roll_by"), "datetime64[ms]")
    return pd.DataFrame(rows, columns=columns).astype(dates)


def _shortfalls(paper: PaperAccount, fills: pd.DataFrame, instruments: Instruments) -> pd.DataFrame:
    """Implementation shortfall: simulated less real P&L, at the day's settlement, after fees."""
    journal, key = paper.journal, [*_DAY, "instrument"]
    sides = {"simulated": journal.read("simulated"), "real": fills[fills["phase"] != "delivery"]}
    statement_days = {name: one.days for name, one in reconcilers_of(paper).items()}
    on_statement = [
        is_contract(code, instruments.rules) and day.date() in statement_days.get(name, ())
        for name, day, code in sides["simulated"][key].to_numpy()
    ]
    amended = pd.concat(
        [journal.read("real_fills")[key], sides["simulated"].loc[on_statement, key]]
    )
    amended = amended.drop_duplicates().sort_values(key, ignore_index=True)
    amended = amended[amended["date"] <= instruments.market.today]
    result = amended.set_index(key).assign(shortfall=0.0)
    for (side, rows), sign in zip(sides.items(), (1, -1), strict=True):
        rows = rows.merge(amended)
        traded = [instruments.named(code) for code in rows["instrument"]]
        bars = [one.bars.get(day) for one, day in zip(traded, rows["date"].dt.date, strict=True)]
        marks = np.array([(b.settle if b.settle > 0 else b.close) if b else np.nan for b in bars])
        moves = rows["price"].rsub(marks).fillna(0) * [one.multiplier for one in traded]
        sums = rows.assign(gain=rows["quantity"] * moves - rows["fee"]).groupby(key)
        sums = sums[["quantity", "gain"]].sum().reindex(result.index, fill_value=0)
        result[side] = sums["quantity"]
        result["shortfall"] += sign * sums["gain"].astype(float)
    return result[[*sides, "shortfall"]].reset_index()


def _evenings(paper: PaperAccount, market: Market) -> pd.DataFrame:
    days = paper.journal.timed(paper.journal.read("days")).drop(columns="synthetic")
    days = days[days["date"] >= pd.Timestamp(paper.start)].reset_index(drop=True)
    following = market.calendar.shift(days["date"].to_numpy("datetime64[D]"), 1).tolist()
    opens = [paper.journal.clock.opens_at(day) for day in following]
    return days.assign(in_time=days["written_at"] < pd.DatetimeIndex(opens))


def _as_run(
    paper: PaperAccount,
    market: Market,
    forecasts: pd.DataFrame,
    books: dict[str, pd.DataFrame],
    deposits: pd.DataFrame,
) -> Run:
    journal, evenings = paper.journal, _evenings(paper, market)
    in_time = Message.of("paper.evenings", in_time=evenings["in_time"].sum(), total=len(evenings))
    notes = [in_time, *last_notes(journal), *standing_notices(journal), *_amendment_notes(journal)]
    notes += estimate_warnings(paper.experiment, market)
    if len(deposits):
        books = _net_of_deposits(books, deposits)
        notes.append(Message.of("paper.per_first_stake"))
    details, scores = journal_details(journal), as_table(given_scores(journal))
    tables = ModelTables(forecasts.drop(columns="entry"), details, [], scores)
    return assemble(paper.experiment, market, tables, books, {}, notes)


def _amendment_notes(journal: Journal) -> list[Message]:
    """Notes on changed settings and revised data, since a run keeps only the latest of each."""
    changes, figures = journal.read("changes"), journal.read("corrections")
    changes = changes[changes["key"].str.startswith(("strategies.", "account."))].replace("", "-")
    notes = [
        Message.of("paper.was_set", day=row["date"], key=row["key"], was=row["was"], now=row["now"])
        for row in changes.to_dict("records")
    ]
    if len(days := np.unique(figures["date"].to_numpy("datetime64[D]"))):
        notes.append(Message.of("paper.was_revised", days=days_named(days)))
    return notes


def _net_of_deposits(
    books: dict[str, pd.DataFrame], deposits: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Scales the books to the starting cash's share. Deposits buy units at that evening's NAV."""
    equity = books["equity"].set_index(_DAY)["equity"]
    paid = deposits.groupby(_DAY)["amount"].sum().reindex(equity.index, fill_value=0)
    unit_growth = (equity / (equity - paid)).where(paid != 0, 1)
    units_after = unit_growth.groupby("strategy").cumprod()
    scaled = dict(books)
    for table, units in (
        ("equity", units_after),
        ("exposure", units_after),
        ("profit", units_after / unit_growth),
    ):
        scaled[table] = books[table].set_index(_DAY).div(units, axis="index").reset_index()
    income = ["interest", "distributions"]
    scaled["equity"][income] = scaled["profit"][income]
    scaled["exposure"]["stake"] = (unit_growth / units_after).to_numpy()
    return scaled
