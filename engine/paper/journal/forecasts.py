"""A paper account's forecasts as they were given, and their outcomes."""

import pandas as pd

from ...setup.experiment import Experiment
from .database import Journal

OUTCOME_KEY = ["subject", "origin", "horizon"]
FORECAST_KEY = ["model", *OUTCOME_KEY]
BOUNDS = ["lo80", "hi80", "lo95", "hi95"]


def journal_forecasts(journal: Journal, where: str = "", **values: str) -> pd.DataFrame:
    """The forecast table, with each row's `entry`. The rest is as for `Journal.read`."""
    return with_outcomes(
        given_forecasts(journal, where, **values), known_outcomes(journal, where, **values)
    )


def traded_forecasts(journal: Journal, experiment: Experiment) -> pd.DataFrame:
    return journal_forecasts(journal, _is_traded(experiment))


def _is_traded(experiment: Experiment) -> str:
    """SQL for the rows that its strategies and their cash figures may read."""
    if experiment.has_user_strategy:
        return "1"
    plans = [spec.plan for spec in experiment.strategies.values()]
    feeds = [feed for plan in plans for feed in (*plan.forecasts(), *plan.carry_forecasts())]
    return f"horizon IN ({', '.join(map(str, {1, *(feed.horizon for feed in feeds)}))})"


def journal_details(journal: Journal) -> pd.DataFrame:
    return latest(journal.read("details"), ["model", "origin", "name"]).drop(columns="entry")


def given_forecasts(journal: Journal, where: str = "", **values: str) -> pd.DataFrame:
    return latest(journal.read("forecasts", where, **values), FORECAST_KEY)


def known_outcomes(journal: Journal, where: str = "", **values: str) -> pd.DataFrame:
    return latest(journal.read("outcomes", where, **values), OUTCOME_KEY)


def latest(rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    return rows.drop_duplicates(key, keep="last", ignore_index=True)


def with_outcomes(forecasts: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    """A holiday announced late moves a target date, so a matured row takes its outcome's."""
    outcomes = outcomes[[*OUTCOME_KEY, "target_date", "actual"]].rename(
        columns={"target_date": "on"}
    )
    rows = forecasts.drop(columns="actual", errors="ignore").merge(outcomes, "left", OUTCOME_KEY)
    rows["target_date"] = rows["on"].fillna(rows["target_date"])
    prices = ["last", "forecast", "actual", *BOUNDS]
    return rows[[*FORECAST_KEY, "target_date", *prices, "entry"]]
