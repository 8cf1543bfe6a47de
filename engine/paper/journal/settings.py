"""An account's config and store as they now are, and each change that led there."""

import datetime as dt
import json
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from ....data import InputError
from ....wording import Message
from ...accounting.terms import AccountConfig
from ...setup.config import Config, Table, dotted
from .database import Journal
from .relocation import relocate_paths


@dataclass(frozen=True)
class Stored:
    """The latest settings, with their paths as they are from `folder`."""

    folder: Path
    tables: Table
    store: str | None
    warnings: list[Message]


def stored_settings(journal: Journal, folder: Path) -> Stored:
    last, folder = journal.last("account"), folder.resolve()
    found, warnings = relocate_paths(
        journal, folder, [last["store"], tomllib.loads(last["config"])]
    )
    return Stored(folder, found[1], found[0] or None, warnings)


def record_settings(journal: Journal, settings: Stored) -> None:
    """With the account's place, from which its paths are found after a move."""
    journal.add("account", config=tomli_w.dumps(settings.tables), store=settings.store or "")
    journal.add("places", folder=str(settings.folder))


def record_place(journal: Journal, settings: Stored) -> bool:
    """If the account is in another folder than it was. Returns whether its config's paths are."""
    if journal.last("places").get("folder") == str(settings.folder):
        return False
    was = tomllib.loads(journal.last("account")["config"])
    record_settings(journal, settings)
    return was != settings.tables


def frozen(config: Config) -> str:
    try:
        return tomli_w.dumps(config.model_dump(exclude_none=True))
    except TypeError as error:
        raise InputError(
            f"An account keeps its settings as TOML: {error}. Name a class as module:Class."
        ) from None


def record_changes(journal: Journal, day: dt.date, old: Table, new: Table) -> pd.DataFrame:
    """Returns `date, key, was, now`, with values as TOML, and empty for one that is not set."""
    was, now = dotted(old), dotted(new)
    keys = [key for key in was | now if was.get(key) != now.get(key)]
    rows = [(day, key, _as_toml(was.get(key)), _as_toml(now.get(key))) for key in keys]
    changes = pd.DataFrame(rows, columns=["date", "key", "was", "now"])
    journal.append("changes", changes := changes.astype({"date": "datetime64[ms]"}))
    return changes


def in_force(journal: Journal, tables: Table, day: dt.date) -> Table:
    """`tables` without the changes to strategies that begin after the evening of `day`."""
    if journal.last("changes").get("date", "") <= str(day):
        return tables
    for row in reversed(waiting_changes(journal, day)):
        # A class's file may be gone from where it was.
        if not (".py:" in row.was and ".py:" in row.now):
            was = tomllib.loads(f"value = {row.was}")["value"] if row.was else None
            tables = with_value(tables, row.key, was)
    return tables


def waiting_changes(journal: Journal, day: dt.date) -> list[Any]:
    """Those to strategies that begin after `day`, and that no later one has brought forward."""
    changes = [row for row in journal.rows("changes") if row.key.startswith("strategies.")]
    return [*takewhile(lambda row: row.date > day, reversed(changes))][::-1]


def amended_through(journal: Journal) -> dt.date:
    """Evenings up to this one were decided with other settings, or on other figures."""
    return dt.date.fromisoformat(journal.last("amendments").get("through", str(dt.date.min)))


def dropped_feeds(journal: Journal, strategy: str) -> dict[str, dt.date]:
    """What a change took out of a strategy, each with the first evening without it."""
    return {row.feed: row.date for row in journal.rows("dropped", strategy=strategy)}


def earlier_terms(journal: Journal, strategy: str) -> list[tuple[dt.date, AccountConfig]]:
    """The terms that were since changed, newest first, each with the last day that had them."""
    rows = reversed(journal.rows("terms", strategy=strategy))
    return [(row.through, AccountConfig.parse(json.loads(row.terms), stored=True)) for row in rows]


def with_value(tables: Table, key: str, value: Any) -> Table:
    """None takes the setting out."""
    *sections, name = key.split(".")
    tables = table = deepcopy(tables)
    for section in sections:
        table = table.setdefault(section, {})
    table.pop(name, None)
    table.update({} if value is None else {name: value})
    return tables


def _as_toml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_toml, value))}]"
    if isinstance(value, Mapping):
        pairs = (f"{_as_toml(key)} = {_as_toml(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return "" if value is None else tomli_w.dumps({"value": value}).partition("=")[2].strip()
