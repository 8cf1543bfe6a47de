"""Where a report may be saved: over an earlier one of its kind, and over nothing else."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from ...data import InputError
from ...engine import Run

LEADERBOARD = "leaderboard.csv"


def check_report_folder(folder: Path, run: Run | None = None, *, is_sweep: bool = False) -> None:
    """A run's folder takes only the report on that `run`, and a sweep's only a sweep."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"'{folder}' is a file. Name a folder with `out=`.")
    has_run = all((folder / name).is_file() for name in ("manifest.json", "equity.parquet"))
    if has_run and not (run and _is_saved_in(folder, run)):
        raise InputError(
            f"'{folder}' is a run's folder, and this would overwrite that run's report. "
            "Name another folder with `out=`."
        )
    page = folder / "report.html"
    if page.is_file() and b"<footer" in (content := page.read_bytes()) and b"Basisline" in content:
        if (folder / LEADERBOARD).exists() and not is_sweep:
            raise InputError(
                f"'{folder}' is a sweep's folder, and this would overwrite that sweep's report. "
                "Name another folder with `out=`."
            )
        return
    for name in (page.name, "metrics.json", LEADERBOARD):
        if (folder / name).exists():
            raise InputError(
                f"A report would overwrite '{folder / name}', which Basisline may not have "
                "written. Move it, or name another folder with `out=`."
            )


def _is_saved_in(folder: Path, run: Run) -> bool:
    tables = {"equity": run.equity["equity"], "forecasts": run.forecasts["forecast"]}
    try:
        return all(
            np.array_equal(
                pq.ParquetFile(folder / f"{name}.parquet").read([column.name])[0], column
            )
            for name, column in tables.items()
        )
    except (OSError, ValueError, IndexError):
        return False
