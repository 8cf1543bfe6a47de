"""Makes the run folders behind docs/results.md.

    python benchmarks/result_runs.py RUNS CHINA_STORE US_STORE MEMBERS.csv FUND_FILE...

CHINA_STORE has the indices, futures, options and the CSI 300's members to 2024. US_STORE has ES.
"""

import sys
from pathlib import Path

import basisline as bl
from basisline.engine import load_config

_GARCH = {"models.garch": {}}  # the benchmark for the intervals


def main(runs: Path, china: Path, us: Path, members: Path, *funds: Path) -> None:
    wanted = {
        **{f"{code}-hedge": (china, _GARCH) for code in ("if", "ic", "im")},
        "ih-hedge": (china, _GARCH | {"end": "2023-12-29"}),
        "es-hedge": (us, _GARCH),
        **dict.fromkeys(("ic-enhance", "csi300-signal", "etf50-signal"), (china, {})),
        "sp500-signal": (None, {}),
        "csi300-neutral": (china, {"universe": str(members)}),
    }
    for name, (store, changes) in wanted.items():
        bl.run(load_config(name, changes), store, runs / name)
    for fund in funds:
        config = load_config("fund-hedge", {"portfolios.fund": str(fund)})
        bl.run(config, china, runs / "funds" / fund.stem)


if __name__ == "__main__":
    main(*(Path(name).resolve() for name in sys.argv[1:]))
