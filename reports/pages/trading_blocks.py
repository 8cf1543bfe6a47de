"""A run's tabs on what was held, traded, paid and refused, and its downloads."""

import pandas as pd

from ...data.table_formats import TextTable, as_csv
from ...engine import Run
from ...wording import Message
from ..rendering import charts
from ..rendering.page import Block, Download
from ..rendering.words import Words
from ..statistics.returns import by_strategy
from ..statistics.summary import Findings
from ..statistics.trading import rolls
from .year_tables import columns_of, year_table

_LISTED = 500
_SPLIT = ("holding", "index_move", "basis", "fees", "slippage", "interest", "distributions")
_COSTS = ("strategy", "time_in_market", "fills", "turnover", "cost_bp", "break_even_bp")
_FILLS = ("date", "instrument", "phase", "quantity", "price", "fee", "reason")
_CAUSES = ("strategy", "kind", "reason", "count", "first")
_EVENTS = ("date", "strategy", "instrument", "kind", "quantity", "reason")


def trading_tab(found: Findings, say: Words) -> Block:
    run, lead = found.run, str(found.run.config.report.strategy)
    fills, split, held = (
        table[table["strategy"] == lead] for table in (run.fills, run.profit, run.positions)
    )
    split = split.set_index("date")[list(_SPLIT)].cumsum()
    split = split.loc[:, split.any()].rename(columns=say.heading) / say.table_unit
    held = held[held["date"] == run.equity["date"].max()]
    moved, paid = rolls(fills), columns_of(found.strategy_years, "trading_cost", say)
    blocks = [
        *_position_blocks(found, lead, say),
        say.block("profit_so_far", charts.lines(split, ",.0f"), half=True, lead=lead),
        say.block("profit", say.table(found.profit, "strategy", *_SPLIT, "total")),
        say.block("costs", say.table(found.strategies, *_COSTS)),
        say.block("trading_cost_years", year_table(found, say, paid), folded=True),
        _listing("held", held, ("instrument", "quantity", "price"), say, lead=lead),
        _listing("rolls", moved, ("date", "old", "new", "lots", "spread", "fee"), say, lead=lead),
        _listing("fills", fills, _FILLS, say, lead=lead),
    ]
    return say.block("trading", blocks)


def notes_tab(found: Findings, say: Words) -> Block:
    events = found.run.events
    blocks = [
        say.block("data_notes", say.worded(found.run.manifest.note_messages)),
        say.block("causes", _table(found.events, _CAUSES, say)),
        _listing("each_event", events.sort_values("date", kind="stable"), _EVENTS, say),
    ]
    return say.block("events", blocks)


def _position_blocks(found: Findings, lead: str, say: Words) -> list[Block]:
    run = found.run
    equity = by_strategy(run.equity, "equity")
    equity = equity.where(equity > 0)
    palette = charts.colours(equity.columns, run.config.report.passive, lead)
    values = run.exposure[run.exposure["strategy"] == lead].set_index("date")
    values = values[["holding_value", "futures_value"]].div(equity[lead], axis="index")
    margin = by_strategy(run.equity, "margin") / equity
    tables = {
        "positions": (values.loc[:, values.any()].rename(columns=say.heading), ".1%", None),
        "margin": (margin.loc[:, margin.any()], ".1%", palette),
    }
    return [say.block(k, charts.lines(*chart), half=True, lead=lead) for k, chart in tables.items()]


def _listing(
    key: str, rows: pd.DataFrame, columns: tuple[str, ...], say: Words, lead: str = ""
) -> Block:
    """Folded, and cut to its latest rows if it is long."""
    table = _table(rows.tail(_LISTED), columns, say)
    count = say("latest", shown=_LISTED, count=len(rows)) if len(rows) > _LISTED else len(rows)
    return say.block(key, table, folded=True, count=count, lead=lead)


def _table(rows: pd.DataFrame, columns: tuple[str, ...], say: Words) -> TextTable:
    return say.table(_worded(rows, say), *columns)


def _worded(rows: pd.DataFrame, say: Words) -> pd.DataFrame:
    """With the engine's terms and messages in the page's language."""
    worded = {k: [*map(say.term, rows[k])] for k in ("kind", "phase") if k in rows}
    if "message" in rows:
        texts = rows["message"].unique()
        reasons = dict(zip(texts, say.worded(map(Message.from_json, texts)), strict=True))
        worded["reason"] = [reasons[text] for text in rows["message"]]
    return rows.assign(**worded).drop(columns="message", errors="ignore")


def downloads(run: Run, say: Words) -> list[Download]:
    """Every strategy's rows, with their headings and reasons in the page's language."""
    equity = run.equity[["strategy", "date"]].assign(equity=run.equity["equity"].round(2))
    tables = {"equity": equity, "fills": run.fills, "events": run.events}
    return [
        Download(f"{name}.csv", as_csv(_worded(rows, say).rename(columns=say.term)))
        for name, rows in tables.items()
        if len(rows)
    ]
