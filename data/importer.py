"""Adds files to a store without losing or silently changing what it holds."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from .errors import InputError
from .reader import SUFFIXES, read_table
from .store import Store
from .tables import TABLES, Table

_EXAMPLES = 5


@dataclass(frozen=True)
class ImportResult:
    """`tables` counts the rows `read`, `added` and `changed`; `skipped` says what was not used."""

    tables: pd.DataFrame
    skipped: tuple[str, ...]


def import_files(
    paths: Iterable[str | Path], store: str | Path, symbol: str | None = None, replace: bool = False
) -> ImportResult:
    """Import files, or the files in folders, all or none.

    A value that disagrees with a stored one needs `replace`. A blank never erases a value.
    """
    files, skipped = _find(paths)
    incoming: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for file in files:
        reading = read_table(file, symbol)
        incoming[reading.table.name].append(reading.rows)
        if reading.unused_columns:
            skipped.append(f"{file}: the columns {', '.join(reading.unused_columns)}")

    target = Store(store)
    counts, updated = {}, {}
    with target.lock():
        for name, frames in incoming.items():
            table = TABLES[name]
            new = _unique(table, pd.concat(frames))
            old = (target.table(name) if target.exists() else table.empty()).set_index([*table.key])
            merged, changed = _merge(table, old, new, replace)
            added = len(merged) - len(old)
            counts[name] = {"read": sum(map(len, frames)), "added": added, "changed": changed}
            if added or changed:
                updated[name] = merged.reset_index()
        if updated:
            target.write(updated)
    summary = pd.DataFrame.from_dict(counts, orient="index").rename_axis("table")
    return ImportResult(summary, tuple(skipped))


def _find(paths: Iterable[str | Path]) -> tuple[list[Path], list[str]]:
    files, skipped = [], []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"There is no file or folder '{path}'. Check the path.")
        if path.is_file():
            files.append(path)
            continue
        for file in sorted(filter(Path.is_file, path.rglob("*"))):
            if file.name.lower().endswith(SUFFIXES) and not file.name.startswith("."):
                files.append(file)
            else:
                skipped.append(f"{file}: not a CSV file")
    if not files:
        raise InputError(f"Nothing to import: found no {' or '.join(SUFFIXES)} file.")
    return files, skipped


def _unique(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """One row a key. Repeated rows may fill each other's blanks, but must not disagree."""
    keyed = rows.set_index([*table.key])
    if keyed.index.is_unique:
        return keyed
    groups = keyed.groupby(level=[*table.key])
    first = groups.first()
    if clashes := _clashes(first.reindex(keyed.index), keyed):
        raise InputError(
            f"The files give two values for the same row of '{table.name}':\n{clashes}\n"
            "Keep the right one and import again."
        )
    return first


def _merge(
    table: Table, old: pd.DataFrame, new: pd.DataFrame, replace: bool
) -> tuple[pd.DataFrame, int]:
    known = new.index.isin(old.index)
    offered = new[known]
    stored = old.reindex(offered.index)
    if not replace and (clashes := _clashes(stored, offered)):
        raise InputError(
            f"The files disagree with the stored '{table.name}' (stored, then new):\n{clashes}\n"
            "Nothing was imported. Add --replace to take the new values."
        )
    changed = (offered.notna() & (offered != stored)).any(axis="columns")
    kept = old[~old.index.isin(offered.index)]
    return pd.concat([kept, offered.fillna(stored), new[~known]]), int(changed.sum())


def _clashes(first: pd.DataFrame, second: pd.DataFrame) -> str:
    """Describes where two aligned frames both have a value, and not the same one."""
    rows, columns = (first.notna() & second.notna() & (first != second)).to_numpy().nonzero()
    keys = first.index[rows[:_EXAMPLES]].to_frame().astype(str).to_numpy()
    lines = [
        f"  {' '.join(key)} {first.columns[column]}: "
        f"{first.iat[row, column]}, {second.iat[row, column]}"
        for key, row, column in zip(keys, rows.tolist(), columns.tolist(), strict=False)
    ]
    if len(rows) > _EXAMPLES:
        lines.append(f"  and {len(rows) - _EXAMPLES} more")
    return "\n".join(lines)
