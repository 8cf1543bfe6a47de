"""A run's daily IC, quintile returns and turnover, against alphalens-reloaded's.

python benchmarks/alphalens_check.py RUN_FOLDER MODEL

It needs the `peers` extra. alphalens computes its own forward returns, from the members' prices.
"""

import contextlib
import io
import sys
import time
from pathlib import Path

import pandas as pd
from alphalens import performance, utils
from measuring import print_table

from basisline.engine.member_table import HORIZONS
from basisline.reports.statistics.ranking.panel import ScorePanel
from basisline.reports.statistics.ranking.scoring import Scorer


def ours(members: pd.DataFrame, scores: pd.DataFrame) -> dict[int, pd.DataFrame]:
    panel = ScorePanel.of(members)
    table = panel.wide(scores["date"], scores["symbol"], scores["score"])
    return Scorer(panel).daily(table).by_horizon


def theirs(members: pd.DataFrame, scores: pd.DataFrame) -> dict[int, pd.DataFrame]:
    # An order sent after a close is filled at the next, if the share trades then.
    price, traded = (
        members.pivot(index="date", columns="symbol", values=name).shift(-1).iloc[:-1]
        for name in ("price", "traded")
    )
    factor, found = scores.set_index(["date", "symbol"])["score"], {}
    factor = factor[traded.eq(True).stack().reindex(factor.index, fill_value=False)]
    for horizon in HORIZONS:
        data = utils.get_clean_factor_and_forward_returns(
            factor, price, quantiles=5, periods=(horizon,), filter_zscore=None, max_loss=1
        )
        label = data.columns[0]
        fifths = performance.mean_return_by_quantile(data, by_date=True)[0][label].unstack(0)
        pearson = data[["factor", label]].groupby(level="date").corr()[label].xs("factor", level=1)
        found[horizon] = fifths.rename(columns="q{:.0f}".format).assign(
            ic=pearson,
            rank_ic=performance.factor_information_coefficient(data)[label],
            turnover=performance.quantile_turnover(data["factor_quantile"], 5, horizon),
        )
    return found


def main(folder: Path, model: str) -> None:
    members = pd.read_parquet(folder / "members.parquet").astype({"price": float})
    scores = pd.read_parquet(folder / "scores.parquet", filters=[("model", "==", model)])
    results, seconds, rows = [], [], []
    for side in (ours, theirs):
        began = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            results.append(side(members, scores))
        seconds.append(time.process_time() - began)
    for horizon, table in results[0].items():
        for figure in table:
            pair = pd.concat([table[figure], results[1][horizon][figure]], axis=1, sort=True)
            own, other = pair.dropna().to_numpy().T
            means = (f"{one.mean():.6f}" for one in (own, other))
            rows.append([horizon, figure, len(own), *means, f"{abs(own - other).max():.0e}"])
    headings = ["Horizon", "Figure", "Days", "Basisline", "alphalens", "Largest daily gap"]
    print_table(model, headings, rows)
    print(f"CPU time: Basisline {seconds[0]:.1f} s, alphalens {seconds[1]:.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
