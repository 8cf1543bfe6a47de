"""Measures Basisline and its peers side by side, and prints the tables of the docs.

    python benchmarks/run.py STORE [PART...] [--beside PYTHON]

STORE holds real data from 2010 to 2024.
The part `peers` needs: pip install ".[peers]"
"""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cash_figure
import growth
import peer_backtest
import peer_models
import planted_signals
import whole_jobs
from measuring import hardware, print_table


def _peer_rows(store: Path) -> Iterator[tuple]:
    for work, ours, name, peer, quality in chain(
        *(m.comparisons(store) for m in (peer_backtest, peer_models))
    ):
        seconds, memory = (
            f"{ours.seconds:.3g}, {peer.seconds:.3g}",
            f"{ours.megabytes:,.0f}, {peer.megabytes:,.0f}",
        )
        yield work, name, f"{peer.seconds / ours.seconds:,.1f}", seconds, memory, quality


def main() -> None:
    headings = ["Work", "Peer", "Times faster", "Seconds: ours, peer's", "Peak MB", "Quality"]
    parts = {
        "peers": lambda: print_table("Against peers", headings, _peer_rows(store)),
        "jobs": lambda: whole_jobs.jobs(store, arguments.beside),
        "shares": lambda: whole_jobs.unused_shares(store),
        "cores": lambda: whole_jobs.cores(store),
        "growth": growth.growth,
        "planted": planted_signals.planted,
        "cash": lambda: cash_figure.cash(store, cache),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("store", type=Path)
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(parts)}. By default, all.")
    parser.add_argument("--beside", metavar="PYTHON", help="For `jobs`: one with another version.")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        store, cache = arguments.store.resolve(), Path(folder)
        for name in arguments.parts or parts:
            parts[name]()


if __name__ == "__main__":
    main()
