"""qlib's side of the ranking benchmark: Alpha158, a LightGBM for each year, and a top-50 backtest.

    PYTHON benchmarks/peer_qlib.py convert PRICES.parquet MEMBERS.csv FOLDER
    PYTHON benchmarks/peer_qlib.py models FOLDER FIRST_YEAR LAST_YEAR
    PYTHON benchmarks/peer_qlib.py backtest FOLDER

qlib needs pandas 2, so PYTHON is an interpreter that has pyqlib and not Basisline. Each step writes
its seconds to FOLDER/STEP.json, and `models` writes its predictions to FOLDER/scores.csv.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

# The settings of qlib's published LightGBM benchmark on Alpha158.
_LIGHTGBM = {
    "colsample_bytree": 0.8879,
    "learning_rate": 0.2,
    "subsample": 0.8789,
    "lambda_l1": 205.6999,
    "lambda_l2": 580.9768,
    "max_depth": 8,
    "num_leaves": 210,
}
_CORES = 2


def _code(symbol: str) -> str:
    return ("SH" if symbol.startswith("6") else "SZ") + symbol


def convert(prices_file: str, members_file: str, folder: str) -> dict[str, float]:
    """Writes qlib's own format, in which prices are adjusted. Its vwap is a bar's typical price."""
    root, prices = Path(folder), pd.read_parquet(prices_file)
    prices["date"] = pd.to_datetime(prices["date"])
    days = pd.DatetimeIndex(sorted(prices["date"].unique()))
    for name in ("calendars", "instruments"):
        (root / name).mkdir(parents=True, exist_ok=True)
    (root / "calendars/day.txt").write_text("\n".join(days.strftime("%Y-%m-%d")))
    for symbol, rows in prices.groupby("symbol"):
        rows = rows.set_index("date").sort_index()
        bars = rows[["open", "high", "low", "close"]].mul(rows["factor"], axis=0)
        bars["vwap"] = bars[["high", "low", "close"]].mean(axis=1)
        bars["change"], bars["factor"] = bars["close"].pct_change(), rows["factor"]
        bars["volume"] = rows["volume"] / rows["factor"]
        first = days.searchsorted(rows.index[0])
        (place := root / "features" / _code(symbol).lower()).mkdir(parents=True, exist_ok=True)
        for name, values in bars.reindex(days[first:]).items():
            np.append(first, values).astype("<f4").tofile(place / f"{name}.day.bin")
    members = pd.read_csv(members_file, dtype=str).fillna(f"{days[-1]:%Y-%m-%d}")
    members = members[members["symbol"].isin(prices["symbol"].unique())]
    members["symbol"] = members["symbol"].map(_code)
    members.to_csv(root / "instruments/all.txt", sep="\t", header=False, index=False)
    return {}


def models(folder: str, first: str, last: str) -> dict[str, float]:
    """The features are computed once. Each year's fit stops early on the year before."""
    import lightgbm
    import qlib
    from qlib.contrib.data.handler import Alpha158

    qlib.init(provider_uri=folder, kernels=_CORES)
    started = time.perf_counter()
    handler = Alpha158("all", start_time="2010-01-01", end_time=f"{last}-12-31")
    features_done, scores = time.perf_counter(), []

    def rows(start: object, end: object, key: str = "learn") -> pd.DataFrame:
        span = slice(f"{start}-01-01", end)
        return handler.fetch(span, col_set=["feature", "label"], data_key=key)

    for year in range(int(first), int(last) + 1):
        parts = rows(2010, f"{year - 2}-12-31"), rows(year - 1, f"{year - 1}-12-24")
        train, valid = (
            lightgbm.Dataset(p["feature"].values, p["label"].values[:, 0]) for p in parts
        )
        settings = {"objective": "mse", "verbosity": -1, "num_threads": _CORES, **_LIGHTGBM}
        stop = [lightgbm.early_stopping(50, verbose=False)]
        fitted = lightgbm.train(settings, train, 1000, [valid], callbacks=stop)
        test = rows(year, f"{year}-12-31", "infer")["feature"]
        scores.append(pd.Series(fitted.predict(test.values), test.index, name="score"))
    seconds = {"features": features_done - started, "fits": time.perf_counter() - features_done}
    pd.concat(scores).to_csv(Path(folder, "scores.csv"))
    return seconds


def backtest(folder: str) -> dict[str, float]:
    """Holds 50 and replaces two a day, at the close, with a price limit and costs."""
    import qlib
    from qlib.contrib.evaluate import backtest_daily
    from qlib.contrib.strategy import TopkDropoutStrategy

    qlib.init(provider_uri=folder, kernels=_CORES)
    scores = pd.read_csv(Path(folder, "scores.csv"), parse_dates=[0], index_col=[0, 1])["score"]
    days, started = scores.index.levels[0], time.perf_counter()
    exchange = {"limit_threshold": 0.095, "deal_price": "close", "min_cost": 5}
    strategy = TopkDropoutStrategy(signal=scores, topk=50, n_drop=2)
    backtest_daily(days[0], days[-2], strategy, benchmark="SH600000", exchange_kwargs=exchange)
    return {"backtest": time.perf_counter() - started}


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    seconds = {"convert": convert, "models": models, "backtest": backtest}[step](*arguments)
    Path(arguments[-1 if step == "convert" else 0], f"{step}.json").write_text(json.dumps(seconds))
