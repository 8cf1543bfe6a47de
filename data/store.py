"""The Parquet store: one file a table, named by a manifest that changes in one step."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock
from pydantic import Field

from .errors import InputError
from .exchange.calendar import CalendarSettings
from .files import write_atomically
from .lazy_series import LazyFileSeries
from .market.builder import build_market, priced_span
from .market.market import Market, Vouch
from .settings import Settings
from .table_files import TableFile
from .tables import TABLES, table_named

FORMAT_VERSION = 4

_TABLE_FILE = re.compile(rf"\.?(?:{'|'.join(TABLES)})-[0-9a-f]{{16}}\.parquet(?:\.\w+\.tmp)?")


class _Manifest(Settings):
    format_version: int = FORMAT_VERSION
    tables: dict[str, str] = Field(default_factory=dict)
    calendar: CalendarSettings = CalendarSettings()
    vouched: tuple[Vouch, ...] = ()


class Store:
    """A folder of market data, which `import_files` or `fetch` makes.

    Parameters
    ----------
    folder : str or Path
        Its location.

    Examples
    --------
    >>> Store("store").table("rates").columns.tolist()
    ['date', 'rate_pct']
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._manifest = self.folder / "store.json"

    def exists(self) -> bool:
        """Whether there is a store here, even one that has lost its manifest."""
        return self._manifest.is_file() or bool(self._table_files())

    def has_prices(self) -> bool:
        return not self._state().tables.keys().isdisjoint(("spot", "futures", "options"))

    def table(self, name: str, symbols: Collection[str] | None = None) -> pd.DataFrame:
        """Read a table as a DataFrame. It is empty if nothing of its kind was imported.

        Parameters
        ----------
        name : str
            Such as `"spot"` or `"futures"`. docs/data.md lists the tables and their columns.
        symbols : collection of str, optional
            Keep only these symbols, in a table that has a `symbol` column.
        """
        return table_named(name).typed(self._open(name, self._state().tables).rows(symbols))

    def market(self) -> Market:
        """Everything in the store. Symbols other than the futures' indices are read on demand."""
        state = self._state()
        files = {name: self._open(name, state.tables) for name in TABLES}
        calendar = state.calendar.build()
        days = priced_span(np.append(files["spot"].ends(), files["futures"].ends()), calendar)
        by_symbol = {name: file for name, file in files.items() if file.table.symbol}
        lazy = LazyFileSeries(by_symbol, calendar, days)
        tables = lazy.tables([product["index"] for product in calendar.spec.products.values()])
        tables |= {name: file.rows() for name, file in files.items() if name not in by_symbol}
        return replace(build_market(tables, calendar, days), vouched=state.vouched, lazy=lazy)

    def vouched(self) -> tuple[Vouch, ...]:
        return self._state().vouched if self.exists() else ()

    def calendar_settings(self) -> CalendarSettings:
        """The store's market and holidays; the default for a store that is yet to be made."""
        return self._state().calendar if self.exists() else CalendarSettings()

    def holds(self, file: Path) -> bool:
        """Whether `file` is one of this store's tables."""
        return self._manifest.is_file() and bool(_TABLE_FILE.fullmatch(file.name))

    def lock(self) -> FileLock:
        """Hold this from reading a table until writing it back."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "store.lock")

    def write(
        self,
        tables: Mapping[str, pd.DataFrame],
        calendar: CalendarSettings | None = None,
        vouches: Sequence[Vouch] = (),
        symbols: Collection[str] | None = None,
    ) -> None:
        """Replace these tables, and the calendar if one is given, and add vouches: all or none.

        With `symbols`, a table that has any keeps its rows of all others.
        """
        if not self.exists():
            # Tables without a manifest mean that it was lost, so a new store's comes first.
            self._commit(_Manifest(calendar=calendar or CalendarSettings()))
        before = self._state()
        after = dict(before.tables)
        for name, rows in tables.items():
            kept = before.tables if symbols is not None and table_named(name).symbol else {}
            content = self._open(name, kept).replacing(symbols or (), rows)
            after[name] = _file_name(name, hashlib.sha256(content).hexdigest())
            write_atomically(self.folder / after[name], content)
        vouched = (*before.vouched, *vouches)
        self._commit(_Manifest(tables=after, calendar=calendar or before.calendar, vouched=vouched))
        # The previous files stay for one more write, since a run may be reading them.
        in_use = {*before.tables.values(), *after.values()}
        for path in self.folder.iterdir():
            if self.holds(path) and path.name not in in_use:
                # Windows keeps a file that a market still has open. A later write removes it.
                with suppress(PermissionError):
                    path.unlink()

    def _commit(self, manifest: _Manifest) -> None:
        write_atomically(self._manifest, manifest.model_dump_json(indent=2).encode())

    def _state(self) -> _Manifest:
        if not self.exists():
            raise InputError(
                f"There is no store in '{self.folder}'. Make one with: "
                f"`import_files(FILES, store={str(self.folder)!r})`"
            )
        try:
            fields = json.loads(self._manifest.read_bytes())
            if (version := fields["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"The store '{self.folder}' has format {version}, and this Basisline reads "
                    f"formats up to {FORMAT_VERSION}. Upgrade Basisline."
                )
            manifest = _Manifest.model_validate({**fields, "tables": fields["tables"]})
        except InputError:
            raise
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise self._lost() from None
        if not all(file.startswith(f"{name}-") for name, file in manifest.tables.items()):
            raise self._lost()
        return manifest

    def _open(self, name: str, files: Mapping[str, str]) -> TableFile:
        table = table_named(name)
        if name not in files:
            return TableFile(table, None)
        path = self.folder / files[name]
        if not path.is_file() or _file_name(name, _digest(path)) != path.name:
            raise InputError(
                f"'{path.name}' in the store '{self.folder}' is missing or damaged. "
                "Restore it, or import the data into a new store."
            )
        return TableFile(table, pa.OSFile(str(path)))

    def _table_files(self) -> list[Path]:
        return [path for path in self.folder.glob("*.parquet") if _TABLE_FILE.fullmatch(path.name)]

    def _lost(self) -> InputError:
        by_age = sorted(self._table_files(), key=lambda path: path.stat().st_mtime_ns)
        newest = {path.name.partition("-")[0]: str(path) for path in by_age}
        return InputError(
            f"'{self._manifest.name}' in the store '{self.folder}' is missing or damaged, so the "
            "store is left as it is. Restore that file, or bring the newest of each table into a "
            "new store, with its `calendar=` if it had one: "
            f"`import_files({[*newest.values()] or 'FILES'}, store=NEW)`"
        )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_name(table: str, digest: str) -> str:
    return f"{table}-{digest[:16]}.parquet"
