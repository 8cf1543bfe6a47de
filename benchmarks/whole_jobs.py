"""The commands as a user runs them, from an empty cache; and two cores against one."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import Measured, basisline, print_table


def _row(job: str, measured: Measured) -> tuple:
    return job, f"{measured.seconds:.1f}", f"{measured.megabytes:,.0f}"


def _jobs(store: Path, folder: Path) -> Iterator[tuple]:
    yield _row("`--help`", basisline(folder, "--help"))
    demo = basisline(folder, "demo", "--cache=demo", NUMBA_CACHE_DIR=str(folder / "numba"))
    yield _row("`demo`, with numba's compilation", demo)
    changes = {
        "if-hedge": "strategies.forecast.horizon=5",
        "csi300-signal": "strategies.signal.errors=0.75",
    }
    for name, change in changes.items():
        command = ("run", name, "--store", store, "--cache", name)
        yield _row(f"`run {name}`", basisline(folder, *command))
        yield _row(
            "again, with a strategy's setting changed", basisline(folder, *command, "--set", change)
        )
    sweep = Path(__file__).parents[1] / "examples" / "sweep.toml"
    yield _row(
        "`sweep`, 200 settings over eight years", basisline(folder, "sweep", sweep, "--cache=sweep")
    )
    yield _row("`audit if-hedge`", basisline(folder, "audit", "if-hedge", "--store", store))


def jobs(store: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table("Whole jobs", ["Job", "Seconds", "Peak MB"], _jobs(store, Path(folder)))


def cores(store: Path) -> None:
    def row(name: str, folder: Path) -> tuple:
        one, two = (
            basisline(
                folder, "forecast", name, "--store", store, f"--jobs={n}", f"--cache={n}"
            ).seconds
            for n in (1, 2)
        )
        return f"`forecast {name}`", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"

    with tempfile.TemporaryDirectory() as folder:
        rows = (row(name, Path(folder)) for name in ("if-hedge", "csi300-signal"))
        print_table("Two cores against one", ["Job", "One, s", "Two, s", "Ratio"], rows)
