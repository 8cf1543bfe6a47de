"""A finished run, compared with another of its strategies or against an index."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...data import InputError, Source, Store
from ...data.checks.impossible import refuse_impossible
from ...data.exchange.codes import normal_code
from ...engine import Run
from ...engine.backtests.controls import INDEX, MARKET
from ...strategies import Hold


def market_benchmark(run: Run, store: str | Path | None = None) -> str | None:
    """One that a client knows: the run's index, or else a strategy that only buys and holds.

    None stands for cash.
    """
    config, lead = run.config, run.config.report.strategy
    for name in _kept(run)["strategy"].unique():
        return name
    if config.spec.is_index(config.spot) and _from_store(run, config.spot, store):
        return config.spot
    holders = [name for name, plan in run.plans.items() if type(plan) is Hold and name != lead]
    return config.report.passive if config.report.passive in holders else next(iter(holders), None)


def against(run: Run, benchmark: str | None, store: str | Path | None = None) -> Run:
    """`run` with another benchmark: a strategy's name, an index's code or name, or None for cash.

    An index is taken with its dividends where it can be: from the run, which keeps its spot's, or
    else from `store`. It joins the run as a strategy that holds it at no cost.
    """
    config, lead = run.config, str(run.config.report.strategy)
    if benchmark == lead:
        raise InputError(f"'{lead}' is the report's strategy, and cannot be its own benchmark.")
    if benchmark and benchmark not in config.strategies:
        benchmark, levels = _index(run, benchmark, store)
        run = run if benchmark in config.strategies else _holding(run, benchmark, levels)
    report = config.report.model_copy(update={"benchmark": benchmark or lead})
    return replace(run, config=run.config.model_copy(update={"report": report}))


def _kept(run: Run) -> pd.DataFrame:
    return run.controls[run.controls["control"] == MARKET]


def _index(run: Run, name: str, store: str | Path | None) -> tuple[str, pd.Series]:
    spec, code = run.config.spec, normal_code(name) or name
    for symbol, rows in _kept(run).groupby("strategy"):
        if symbol in (code, spec.total_return_symbol(code)):
            return str(symbol), rows.set_index("date")["equity"]
    if spec.is_index(code) and (found := _from_store(run, code, store)):
        return found
    known = [*run.config.strategies, *_kept(run)["strategy"].unique()]
    known.remove(str(run.config.report.strategy))
    raise InputError(
        f"The benchmark '{name}' is not in this run, which has {', '.join(known) or 'no other'}. "
        "For another index, give a `store=` that has its closes on all of the run's days."
    )


def _from_store(run: Run, index: str, store: str | Path | None) -> tuple[str, pd.Series] | None:
    """A made-up market has nothing to do with a store's."""
    if not store or run.manifest.synthetic:
        return None
    market, days = Store(store).market(), run.equity["date"].unique()
    for symbol in (run.config.spec.total_return_symbol(index), index):
        if market.has(source := Source("spot", symbol)):
            levels = pd.Series(market.spot(symbol)["last"], market.days).reindex(days)
            if levels.notna().all():
                rules = run.config.trading_rules(stored=True)
                refuse_impossible(market.opening([source]), [source], rules)
                return symbol, levels
    return None


def _holding(run: Run, symbol: str, levels: pd.Series) -> Run:
    """With one more strategy, named `symbol`, whose equity follows `levels`."""
    lead = run.config.report.strategy
    start = run.equity[run.equity["strategy"] == lead].iloc[0]
    equity = levels * start["equity"] / levels[start["date"]]
    columns = {
        "equity": {"equity": equity},
        "exposure": {"holding_value": equity},
        "profit": {"holding": equity.diff().fillna(0)},
        "risk_free": {},
    }
    tables = {}
    for name, values in columns.items():
        rows = getattr(run, name).query("strategy == @lead").assign(strategy=symbol)
        rows[rows.select_dtypes("number").columns.difference(["risk_free"])] = 0.0
        rows = rows.assign(**{k: rows["date"].map(series) for k, series in values.items()})
        tables[name] = pd.concat([getattr(run, name), rows], ignore_index=True)
    if symbol == run.config.spec.total_return_symbol(symbol):
        rows = tables["equity"].query("strategy == @symbol")[["strategy", "date", "equity"]]
        tables["controls"] = pd.concat(
            [run.controls, rows.assign(control=INDEX)], ignore_index=True
        )
    holder = {symbol: {"kind": "hold", "holding": symbol, "holding_share": 1}}
    config = run.config.model_copy(update={"strategies": run.config.strategies | holder})
    return replace(run, config=config, **tables)
