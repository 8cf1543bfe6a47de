"""Draws the charts of docs/results.md from the folders that result_runs.py makes.

python benchmarks/result_charts.py RUNS
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from basisline import Run
from basisline.reports import hedge_years

_DOCS = Path(__file__).resolve().parents[1] / "docs"
_BLUE, _ORANGE, _GREY = "#14467f", "#d9822b", "#8a919c"
_HOLDOUT = pd.Timestamp("2021-01-01")


def _save(figure: Figure, name: str) -> None:
    for axes in figure.axes:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        axes.set(xlabel=None, axisbelow=True)
    figure.savefig(_DOCS / name, dpi=110)


def neutral_book(run: Run) -> None:
    equity = run.equity.pivot(index="date", columns="strategy", values="equity")
    growth, figure = equity / equity.iloc[0] - 1, Figure((9, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(growth["index"], color=_GREY, linewidth=1, label="CSI 300 with dividends")
    axes.plot(growth["long-only"], color=_ORANGE, linewidth=1.2, label="long-only")
    axes.plot(growth["neutral"], color=_BLUE, linewidth=2, label="neutral")
    axes.axvspan(_HOLDOUT, growth.index[-1], color=_GREY, alpha=0.12, label="Holdout")
    axes.set_title("Cumulative return after costs", loc="left")
    axes.legend(frameon=False, loc="upper left")
    _save(figure, "neutral-book.png")


def hedge_costs(runs: dict[str, Run]) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(runs), sharey=True)
    for axes, (product, run) in zip(panels, runs.items(), strict=True):
        costs = hedge_years(run).pivot(index="year", columns="strategy", values="yearly_cost")
        costs[["front-month", "carry"]].plot.bar(ax=axes, color=[_GREY, _BLUE], width=0.8, rot=0)
        axes.set_title(f"Cost of hedging with {product}, a year", loc="left")
        axes.tick_params(axis="x", labelsize=8)
        axes.legend(frameon=False)
    _save(figure, "hedge-costs.png")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    neutral_book(Run.load(folder / "csi300-neutral"))
    hedge_costs({code: Run.load(folder / f"{code.lower()}-hedge") for code in ("IF", "IC")})
