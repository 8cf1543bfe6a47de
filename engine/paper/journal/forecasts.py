"""A paper account's forecasts as they were given, and their outcomes."""

import hashlib
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ....data import Market, Message
from ...forecasting.forecast_table import ModelTables
from ...forecasting.walk_forward import Walked
from ...runner import forecast_tables
from ...setup.experiment import Experiment
from .database import Journal
from .notices import days_named
from .states import is_built_in

_OUTCOME = ["subject", "origin", "horizon"]
_BOUNDS = ["lo80", "hi80", "lo95", "hi95"]
_TOLERANCE, _SAME_PRICE = 1e-6, 1e-12
# Less than this reads as 0.000%.
_SHOWN = 5e-6
_NEVER = np.datetime64("2200-01-01")


def record_forecasts(
    journal: Journal,
    experiment: Experiment,
    market: Market,
    walked: Mapping[str, Walked],
    new_from: np.datetime64,
) -> tuple[pd.DataFrame, list[Message], list[Message]]:
    """Adds the forecasts from `new_from` on, and the outcomes that are new or corrected.

    Forecasts stand as they were given, but for the last evening's, which is decided afresh.
    Returns the journal's forecasts, at least those that are traded on or scored; the models' notes;
    and where the models now disagree with what the journal has.
    """
    tables, last = forecast_tables(experiment, market, walked), journal.last("tabulated")
    fresh, is_new = tables.forecasts, tables.forecasts["origin"] >= new_from
    if last and last["digest"] == _digest(fresh[~is_new], new_from):
        # The models say of the past what they said last time, so only where the journal then
        # had something else does it need to be read.
        matured = fresh[fresh["target_date"] >= new_from].dropna(subset="actual")
        _append(journal, tables, matured.drop_duplicates(_OUTCOME), new_from)
        others, notices = (last["first_other"], last["last_other"]), []
        forecasts = _with_journals(journal, experiment, fresh, *others)
    else:
        forecasts, notices = _compare(journal, tables, market.today, new_from)
        others = _span_of_others(forecasts, fresh)
    digest = _digest(fresh, market.today + 1)
    journal.add("tabulated", digest=digest, first_other=others[0], last_other=others[1])
    return forecasts, tables.notes, notices


def _with_journals(
    journal: Journal, experiment: Experiment, fresh: pd.DataFrame, first: str, last: str
) -> pd.DataFrame:
    """`fresh`, but for the journal's own rows at these origins and between them."""
    if first == str(_NEVER):
        return fresh
    where = f"origin BETWEEN :first AND :last AND (subject = :spot OR {_is_traded(experiment)})"
    own = journal_forecasts(journal, where, first=first, last=last, spot=experiment.config.spot)
    parts = fresh[fresh["origin"] < first], own[[*fresh]], fresh[fresh["origin"] > last]
    return pd.concat(parts, ignore_index=True)


def _compare(
    journal: Journal, tables: ModelTables, today: np.datetime64, new_from: np.datetime64
) -> tuple[pd.DataFrame, list[Message]]:
    """As `record_forecasts`, with every row set against the journal's."""
    fresh, written, known = tables.forecasts, _written(journal), _outcomes(journal)
    moved = _moved(written, fresh[fresh["origin"] < new_from])
    is_tonights = moved["origin"] == today
    matured = fresh.dropna(subset="actual").drop_duplicates(_OUTCOME)
    had = matured[_OUTCOME].merge(known, "left", _OUTCOME)["actual"]
    matured = matured[~np.isclose(had, matured["actual"], _SAME_PRICE, 0)]
    new = _append(journal, tables, matured, new_from, moved[is_tonights])
    written = _latest(pd.concat([written, new]), ["model", *_OUTCOME])
    forecasts = _with_outcomes(written, _latest(pd.concat([known, matured]), _OUTCOME))
    return forecasts, [*_disagreements(moved[~is_tonights])]


def _append(
    journal: Journal,
    tables: ModelTables,
    matured: pd.DataFrame,
    new_from: np.datetime64,
    again: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """With all that the models in `again` gave on its evening. Returns the forecasts added."""

    def new(rows: pd.DataFrame) -> pd.DataFrame:
        is_new = rows["origin"] >= new_from
        if again is not None:
            is_new |= rows["model"].isin(again["model"]) & rows["origin"].isin(again["origin"])
        return rows[is_new]

    journal.append("forecasts", added := new(tables.forecasts))
    journal.append("outcomes", matured)
    journal.append("details", new(tables.details))
    return added


def _digest(forecasts: pd.DataFrame, before: np.datetime64) -> str:
    """Of the rows, with the outcomes that were known `before` that day."""
    digest = hashlib.sha256()
    rows = _with_known_outcomes(forecasts, before)
    for name in rows:
        codes, words = (
            pd.factorize(rows[name]) if name in ("model", "subject") else (rows[name], ())
        )
        digest.update(np.ascontiguousarray(codes).view(np.uint8).data)
        digest.update(repr([*words]).encode())
    return digest.hexdigest()


def _with_known_outcomes(forecasts: pd.DataFrame, before: np.datetime64) -> pd.DataFrame:
    """Nothing reads a target date without its outcome, and a holiday may yet move it."""
    is_known = forecasts["actual"].notna() & (forecasts["target_date"] < before)
    return forecasts.assign(**{k: forecasts[k].where(is_known) for k in ("target_date", "actual")})


def _span_of_others(written: pd.DataFrame, fresh: pd.DataFrame) -> tuple[str, str]:
    """The first and the last origin at which the two differ in any bit."""
    sides = (_with_known_outcomes(rows[[*fresh]], _NEVER) for rows in (written, fresh))
    origins = pd.concat(sides).drop_duplicates(keep=False)["origin"]
    first, last = (origins.min(), origins.max()) if len(origins) else (_NEVER, _NEVER)
    return str(first)[:10], str(last)[:10]


def journal_forecasts(journal: Journal, where: str = "", **values: str) -> pd.DataFrame:
    """The forecast table, with each row's `entry`. The rest is as for `Journal.read`."""
    return _with_outcomes(_written(journal, where, **values), _outcomes(journal, where, **values))


def traded_forecasts(journal: Journal, experiment: Experiment) -> pd.DataFrame:
    return journal_forecasts(journal, _is_traded(experiment))


def _is_traded(experiment: Experiment) -> str:
    """SQL for the rows that its strategies and their cash figures may read."""
    if not all(map(is_built_in, experiment.traders.values())):
        return "1"
    plans = [trader.plan for trader in experiment.traders.values()]
    feeds = [feed for plan in plans for feed in (*plan.forecasts(), *plan.carry_forecasts())]
    return f"horizon IN ({', '.join(map(str, {1, *(feed.horizon for feed in feeds)}))})"


def journal_details(journal: Journal) -> pd.DataFrame:
    return _latest(journal.read("details"), ["model", "origin", "name"]).drop(columns="entry")


def _written(journal: Journal, where: str = "", **values: str) -> pd.DataFrame:
    return _latest(journal.read("forecasts", where, **values), ["model", *_OUTCOME])


def _outcomes(journal: Journal, where: str = "", **values: str) -> pd.DataFrame:
    return _latest(journal.read("outcomes", where, **values), _OUTCOME)


def _latest(rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    return rows.drop_duplicates(key, keep="last", ignore_index=True)


def _with_outcomes(forecasts: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    """A holiday announced late moves a target date, so a matured row takes its outcome's."""
    outcomes = outcomes[[*_OUTCOME, "target_date", "actual"]].rename(columns={"target_date": "on"})
    rows = forecasts.drop(columns="actual", errors="ignore").merge(outcomes, "left", _OUTCOME)
    rows["target_date"] = rows["on"].fillna(rows["target_date"])
    prices = ["last", "forecast", "actual", *_BOUNDS]
    return rows[["model", *_OUTCOME, "target_date", *prices, "entry"]]


def _moved(written: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    both = written.merge(fresh, "left", ["model", *_OUTCOME], suffixes=("", "_now"))
    columns = ["forecast", *_BOUNDS]
    old, new = both[columns].to_numpy(), both[[f"{name}_now" for name in columns]].to_numpy()
    is_same = np.isclose(new, old, _TOLERANCE, 0, equal_nan=True).all(axis=1)
    return both.iloc[np.flatnonzero(~is_same)]


def _disagreements(moved: pd.DataFrame) -> Iterator[Message]:
    for model, rows in moved.groupby("model", sort=False):
        days = days_named(np.unique(rows["origin"].to_numpy("datetime64[D]")))
        apart = (rows["forecast_now"] / rows["forecast"] - 1).abs().fillna(0).max()
        code = "paper.other_forecasts" if apart >= _SHOWN else "paper.other_intervals"
        yield Message.of(code, model=model, days=days, apart=apart)
