"""Times `basisline data import` on made-up option rows, and prints its peak memory.

Run it on Linux or macOS: python benchmarks/import_speed.py [ROWS...]
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONTRACTS_A_DAY = 2_000


def write_options(path: Path, count: int) -> None:
    import numpy as np
    import pandas as pd

    from basisline.data.exchange.calendar import shanghai_calendar

    rng, row = np.random.default_rng(0), np.arange(count)
    days = shanghai_calendar().between("2000-01-01", "2040-01-01")[row // CONTRACTS_A_DAY]
    months = days.astype("datetime64[M]") + 1
    strikes = pd.Series(2000 + row % CONTRACTS_A_DAY // 2 * 5)
    kinds = pd.Series(np.where(row % 2, "C", "P"))
    codes = pd.Series(months.astype(str)).str[2:].str.replace("-", "")
    closes = rng.integers(1, 5000, count) / 5
    pd.DataFrame(
        {
            "date": days,
            "underlying": "000300",
            "contract": "IO" + codes + "-" + kinds + "-" + strikes.astype(str),
            "expiry": months.astype("datetime64[D]") + 17,
            "type": kinds,
            "strike": strikes,
            "close": closes,
            "settle": closes,
            "volume": rng.integers(0, 20_000, count),
            "open_interest": rng.integers(0, 20_000, count),
        }
    ).to_csv(path, index=False)


def time_import(file: Path, store: Path) -> str:
    command = [sys.executable, "-m", "basisline.cli", "data", "import", file, "--store", store]
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit("The import failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{seconds:5.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s CPU), {peak / 1e6:5.0f} MB"


def main() -> None:
    for count in [*map(int, sys.argv[1:])] or [100_000, 1_000_000]:
        with tempfile.TemporaryDirectory() as folder:
            file, store = Path(folder, "options.csv"), Path(folder, "store")
            # In its own process, since a child's peak memory starts from its parent's.
            writer = multiprocessing.Process(target=write_options, args=(file, count))
            writer.start()
            writer.join()
            for step in ("new store", "again"):
                print(f"{count:>10,} rows, {step:<9}: {time_import(file, store)}")


if __name__ == "__main__":
    main()
