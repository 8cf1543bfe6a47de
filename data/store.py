"""The Parquet store: one file a table, named by a manifest that changes in one step."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from filelock import FileLock
from pydantic import Field

from .calendar import CalendarSettings
from .errors import InputError
from .files import write_atomically
from .market import Market
from .market_builder import build_market
from .settings import Settings
from .tables import TABLES, table_named

FORMAT_VERSION = 1

_TABLE_FILE = re.compile(rf"\.?(?:{'|'.join(TABLES)})-[0-9a-f]{{16}}\.parquet(?:\.\w+\.tmp)?")


class _Manifest(Settings):
    format_version: int = FORMAT_VERSION
    tables: dict[str, str] = Field(default_factory=dict)
    calendar: CalendarSettings = CalendarSettings()


class Store:
    """A folder of market data."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._manifest = self.folder / "store.json"

    def exists(self) -> bool:
        return self._manifest.is_file()

    def table(self, name: str) -> pd.DataFrame:
        """A whole table; empty if nothing of its kind was imported."""
        return self._read(name, self._state().tables)

    def market(self) -> Market:
        """Everything in the store."""
        state = self._state()
        tables = {name: self._read(name, state.tables) for name in TABLES}
        return build_market(tables, state.calendar.build())

    def calendar_settings(self) -> CalendarSettings:
        """The store's exchange and holidays; Shanghai's for a store that is yet to be made."""
        return self._state().calendar if self.exists() else CalendarSettings()

    def holds(self, file: Path) -> bool:
        """Whether `file` is one of this store's tables."""
        return self.exists() and bool(_TABLE_FILE.fullmatch(file.name))

    def lock(self) -> FileLock:
        """Hold this from reading a table until writing it back."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "store.lock")

    def write(
        self, tables: Mapping[str, pd.DataFrame], calendar: CalendarSettings | None = None
    ) -> None:
        """Replace these tables, and the calendar if one is given: all or none."""
        before = self._state() if self.exists() else _Manifest()
        after = dict(before.tables)
        for name, rows in tables.items():
            content = table_named(name).typed(rows).to_parquet(index=False)
            after[name] = f"{name}-{hashlib.sha256(content).hexdigest()[:16]}.parquet"
            write_atomically(self.folder / after[name], content)
        manifest = _Manifest(tables=after, calendar=calendar or before.calendar)
        write_atomically(self._manifest, manifest.model_dump_json(indent=2).encode())
        # The previous files stay for one more write, since a run may be reading them.
        in_use = {*before.tables.values(), *after.values()}
        for path in self.folder.iterdir():
            if self.holds(path) and path.name not in in_use:
                path.unlink()

    def _state(self) -> _Manifest:
        if not self.exists():
            raise InputError(
                f"There is no store in '{self.folder}'. Make one with: "
                f"basisline data import FILES --store {self.folder}"
            )
        try:
            manifest = json.loads(self._manifest.read_bytes())
            if (version := manifest["format_version"]) == FORMAT_VERSION:
                return _Manifest.parse(manifest)
        except (ValueError, KeyError, TypeError):
            raise self._damaged(self._manifest.name) from None
        raise InputError(
            f"The store '{self.folder}' has format {version}, and this Basisline reads "
            f"format {FORMAT_VERSION}. Upgrade Basisline."
        )

    def _read(self, name: str, files: Mapping[str, str]) -> pd.DataFrame:
        table = table_named(name)
        if name not in files:
            return table.empty()
        try:
            return pd.read_parquet(self.folder / files[name])
        except (OSError, ValueError):
            raise self._damaged(files[name]) from None

    def _damaged(self, file: str) -> InputError:
        return InputError(
            f"'{file}' in the store '{self.folder}' is missing or damaged. "
            "Restore it, or import the data into a new store."
        )
