"""A `paper step` on an `if-hedge` account of a month, a year and five years.

    python benchmarks/step_speed.py STORE [--beside PYTHON]

PYTHON has another version of Basisline, which must be able to read the store. Each account is
caught up in one step, with its forecasts from its first day. Then the versions take turns at the
last days of 2020, each from the command line with an empty cache.
Figures are medians.
"""

import argparse
import resource
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import hardware, measure_command, print_table

STARTS = {"a month": "2020-11-24", "a year": "2019-12-24", "five years": "2015-12-24"}
CAUGHT_UP = "2020-12-24"
DAYS = ("2020-12-25", "2020-12-28", "2020-12-29", "2020-12-30", "2020-12-31")


def paper(python: Path, folder: Path, *arguments: object) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak of memory in MB."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    measured = measure_command([python, "-m", "basisline.cli", "paper", *arguments], folder)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return measured.seconds, cpu, measured.megabytes


def rows(store: Path, pythons: dict[str, Path], folder: Path) -> Iterator[tuple]:
    for age, start in STARTS.items():
        accounts = {name: folder / f"{name}-{start}" for name in pythons}
        dates = f"--start={start}", f"--set=forecast_from={start}"
        steps: dict[str, list[tuple]] = {name: [] for name in pythons}
        for name, python in pythons.items():
            paper(python, folder, "init", accounts[name], "if-hedge", f"--store={store}", *dates)
            paper(python, folder, "step", accounts[name], f"--until={CAUGHT_UP}", f"--cache={name}")
        for day in DAYS:
            for name, python in pythons.items():
                options = f"--until={day}", f"--cache={accounts[name]}-{day}"
                steps[name].append(paper(python, folder, "step", accounts[name], *options))
        medians = {k: [*map(statistics.median, zip(*own, strict=True))] for k, own in steps.items()}
        for name, (seconds, cpu, megabytes) in medians.items():
            ratio = seconds / medians.get("other", medians[name])[0]
            size = (accounts[name] / "journal.sqlite").stat().st_size / 1e6
            figures = f"{seconds:.2f}", f"{cpu:.2f}", f"{ratio:.2f}", f"{megabytes:.0f}"
            yield age, name, *figures, f"{size:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("store", type=Path)
    parser.add_argument("--beside", type=Path, metavar="PYTHON")
    options = parser.parse_args()
    pythons = {"this": Path(sys.executable)}
    pythons |= {"other": options.beside.absolute()} if options.beside else {}
    headings = ["Age", "Version", "Seconds", "CPU, s", "Ratio", "Peak MB", "Journal MB"]
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        print_table("A paper step", headings, rows(options.store.resolve(), pythons, Path(folder)))


if __name__ == "__main__":
    main()
