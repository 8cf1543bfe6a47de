"""Changes an account's settings from its next decision on."""

import datetime as dt
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ....data import InputError
from ....data.errors import suggest
from ....data.exchange.calendar import to_day
from ....data.settings import merge
from ....wording import Message
from ...accounting.terms import AccountConfig
from ...inputs.needs import first_trading_day, required_sources
from ...inputs.signals import refuse_unserved_strategies
from ...setup.config import Config, Table, dotted, with_typed_changes
from ...setup.experiment import STRATEGIES, Experiment, build_experiment, builtin_plans
from ...setup.user_strategy import PriceBars, UserStrategy
from ..account import PaperAccount, account_of, latest_market
from ..booking.strategies import book_again
from ..finality import is_final
from ..journal.database import Journal, open_journal
from ..journal.settings import (
    Stored,
    frozen,
    in_force,
    record_changes,
    record_settings,
    stored_settings,
    with_value,
)
from ..orders import StandingOrders, commit_evening

_OPEN = re.compile(
    r"store|prices|end|title|universe|announced_dividends|(account|report|portfolios|strategies)\..+"
    r"|inputs\.[^.]+(\.path|\.column)?|models\.[^.]+\.(path|kind|model)"
)
_FIXED_TERMS = re.compile(r"(strategies\.[^.]+\.)?account(\.cash|\.rate_pct)?")


@dataclass(frozen=True)
class Changed:
    """The result of `paper_set`.

    Examples
    --------
    >>> changed = paper_set("practice", {"strategies.hedge.share": 0.8})
    >>> str(changed.settings["date"].iloc[0])[:10], changed.sheet
    ('2023-11-15', None)
    """

    settings: pd.DataFrame
    """`date, key, was, now`. `date` is the first evening with the new value."""
    sheet: StandingOrders | None
    """The new orders, if the last evening was decided again."""
    notices: list[Message]


def paper_set(account: str | Path, changes: Mapping[str, Any], *, tonight: bool = False) -> Changed:
    """Change a paper account's settings, from the next evening's decision on.

    Parameters
    ----------
    account : str or Path
        The account's folder.
    changes : dict
        Values by dotted key. None or "" restores the default. The key `store` is the data's folder.
    tonight : bool, default False
        Also decide the last evening again, and replace its orders, unless their session has opened.

    Returns
    -------
    Changed
        What changed, and any new orders.

    Examples
    --------
    >>> paper_set("practice", {"strategies.hedge.cap": 0.5}).settings["key"].tolist()
    ['strategies.hedge.cap']
    """
    folder, changes = Path(account), dotted(changes)
    if not changes:
        raise InputError("Name what to change, such as strategies.hedge.share=0.8.")
    with open_journal(folder, "set") as journal:
        old = _filled_in(stored_settings(journal, folder))
        new = _checked(old, _changed(old, changes))
        paper = account_of(journal, new, folder)
        seen, experiment = paper.seen, paper.coming
        if tonight and seen is None:
            raise InputError("The account has given no orders yet. Drop `tonight=True`.")
        _check_data(paper)
        tonight = tonight and not is_final(paper)
        day = (seen.today if tonight else seen.tomorrow).astype(dt.date) if seen else paper.start
        was, now = (version.tables | {"store": version.store} for version in (old, new))
        if tonight:
            # Changes that were waiting for the next evening come forward with it.
            was = in_force(journal, was, day)
        listed = record_changes(journal, day, was, now)
        if len(listed):
            record_settings(journal, new)
        if seen and listed["key"].str.match(r"(strategies|account)\.").any():
            _record_past(journal, was, experiment, seen.days[-1].item(), day)
        # Only now does the journal say which of the settings are in force.
        paper = account_of(journal, new, folder)
        notices = book_again(paper, day + dt.timedelta(days=1)) if tonight else []
        evening = commit_evening(paper)
        return Changed(listed, evening.sheet if evening and tonight else None, notices)


def _changed(old: Stored, changes: Table) -> Stored:
    tables, names = old.tables, old.tables["strategies"]
    for key, value in changes.items():
        section, name, *_ = (*key.split("."), "")
        if _FIXED_TERMS.fullmatch(key):
            raise InputError(
                f"'{key}' cannot be changed, since past days depend on it. To pay cash in or out, "
                "use `paper_cash()`."
            )
        if not _OPEN.fullmatch(key):
            matching = [k for k in dotted(names, "strategies.") if k.endswith(f".{key}")]
            raise InputError(
                f"'{key}' cannot be changed. An account can change its strategies' settings, its "
                "terms, paths, universe, store, end, title and report. "
                + (f"Did you mean '{' or '.join(matching)}'?" if matching else "")
            )
        if any(key.startswith(f"{whole}.") for whole in dotted(tables)) and value in (None, ""):
            raise InputError(f"The account has no setting '{key}'.")
        if section == "strategies" and key.count(".") < 2 and name in names:
            raise InputError(f"A strategy stays in its account. Name a setting, as in {key}.KEY.")
        if section == "strategies" and name not in names:
            raise InputError(f"The account has no strategy '{name}'. {suggest(name, names)}")
        if key == "universe" and (key not in tables or value in (None, "")):
            raise InputError(
                "An account can take another universe, but cannot gain or lose one, since its "
                "models depend on it. Start a new account."
            )
        if section == "models" and not _is_path(dotted(tables).get(key), value):
            raise InputError(f"'{key}' cannot be changed, since the forecasts so far depend on it.")
    given = {k: str(v) if isinstance(v, Path) else v for k, v in changes.items()}
    store = given.pop("store", old.store)
    for key in [key for key, value in given.items() if value in (None, "")]:
        tables = with_value(tables, key, None)
        del given[key]
    store = store or (None if "synthetic" in tables else "store")
    for name in names:
        if kind := given.get(f"strategies.{name}.kind"):
            tables = with_value(tables, f"strategies.{name}", _kept(tables, name, str(kind)))
    store = store and str(Path(str(store)).resolve())
    return replace(old, tables=with_typed_changes(tables, given), store=store)


def _kept(tables: Table, strategy: str, kind: str) -> Table:
    """Of a strategy's settings, those that a new kind has too."""
    known = {*STRATEGIES.get(kind, UserStrategy).setting_names(), "account", "analyzers"}
    return {k: value for k, value in tables["strategies"].get(strategy, {}).items() if k in known}


def _is_path(was: Any, now: Any) -> bool:
    """Whether a model's setting names a file, and the same class in it if it names one."""
    was, now = str(was), str(now)
    is_class = ".py:" in was and was.rpartition(".py:")[2] == now.rpartition(".py:")[2]
    return is_class or (".py:" not in was and any(slash in was for slash in "/\\"))


def _filled_in(settings: Stored) -> Stored:
    """With the defaults that are newer than the account, unless a file that it names is gone."""
    try:
        experiment = build_experiment(Config.parse(settings.tables, stored=True), stored=True)
    except InputError:
        return settings
    return replace(settings, tables=tomllib.loads(frozen(experiment.config)))


def _checked(old: Stored, new: Stored) -> Stored:
    """As strictly as a new config, but for what an earlier version let through."""
    if faults := _faults(new.tables):
        before = _faults(old.tables)
        if faults := [fault for fault in faults if fault not in before]:
            raise InputError("\n".join(faults))
    return _filled_in(new)


def _faults(tables: Table) -> list[str]:
    try:
        build_experiment(Config.parse(tables))
    except InputError as error:
        return str(error).splitlines()
    return []


def _check_data(paper: PaperAccount) -> None:
    """So that a wrong path or symbol is found now, and not by tomorrow's step."""
    experiment, seen = paper.coming, paper.seen
    if seen and (end := experiment.config.end) and to_day(end) < seen.today:
        raise InputError(f"The account has booked {seen.today}, so it cannot end on {end}.")
    market = latest_market(experiment, paper.store)
    refuse_unserved_strategies(experiment, market)
    if to_day(paper.start) <= market.today:
        # A later export of a portfolio need not reach back to the start.
        is_booked = seen and all(map(seen.has, required_sources(experiment, market)))
        first_trading_day(experiment, seen if seen and is_booked else market)


def _record_past(
    journal: Journal, old: Table, new: Experiment, booked: dt.date, day: dt.date
) -> None:
    """What replaying the days through `booked` needs, once the settings are others from `day`."""
    journal.add("amendments", through=booked)
    plans = builtin_plans(Config.parse(with_value(old, "store", None), stored=True))
    for name, spec in new.strategies.items():
        table = old["strategies"][name]
        feeds = [PriceBars.named(feed).code for feed in table.get("feeds", ())]
        for feed in dict.fromkeys(plans[name].instruments() if name in plans else feeds):
            if feed not in spec.plan.instruments():
                journal.add("dropped", strategy=name, date=day, feed=feed)
        terms = AccountConfig.parse(merge(old["account"], table.get("account", {})), stored=True)
        if terms != spec.terms:
            journal.add("terms", strategy=name, through=booked, terms=terms.model_dump_json())
