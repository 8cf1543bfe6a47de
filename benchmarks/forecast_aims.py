"""How the default models do on real prices, in the years of their development and after them.

    python benchmarks/forecast_aims.py STORE INPUT_FILE [RUNS]

STORE reaches to 2024. INPUT_FILE is a series to try as an input. RUNS is a folder with another
version's runs of if-hedge, ic-hedge and ih-hedge, whose basis forecasts are then compared too.
"""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_table

from basisline.engine import load_config, run, without_strategies
from basisline.reports.statistics.accuracy import LEVELS, basis_squares, interval_scores
from basisline.reports.statistics.inference import mean_test
from basisline.reports.statistics.learning import network_gains

_YEARS = {"2021 to 2023": ("2021-01-01", "2023-12-31"), "2024": ("2024-01-01", "2024-12-31")}
_INDICES = {"IF": "000300", "IC": "000905", "IH": "000016", "IM": "000852"}
_HORIZONS = (1, 5, 21)
_DAYS = ("1 day", "5 days", "21 days")
_MODEL = "sf-transformer"
_YOUNG = {"spot": "000852", "product": "IM", "forecast_from": "2022-08-01"}
_INPUT_ENDS = "2022-06-17"


def _forecasts(config: str, store: Path, cache: Path, changes: Mapping) -> pd.DataFrame:
    return run(without_strategies(load_config(config, changes)), store, cache=cache).forecasts


def _periods(runs: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A forecast belongs to a period if both it and its outcome fall inside."""
    for years, (first, last) in _YEARS.items():
        for name, rows in runs.items():
            inside = rows[(rows["origin"] >= first) & (rows["target_date"] <= last)]
            if inside["actual"].count() > 0:
                yield years, name, inside.dropna(subset="actual")


def _basis(forecasts: pd.DataFrame, product: str) -> pd.DataFrame:
    """By horizon and origin, the model's squared errors and the rules', summed over the months."""
    rows = basis_squares(forecasts[forecasts["model"] == _MODEL], _INDICES[product])
    return rows.groupby(["horizon", "origin"])[["squared_error", "mse", "linear_decay"]].sum()


def _tested(own: pd.Series, other: pd.Series) -> list[str]:
    """For each horizon, one loss over another, with the Diebold-Mariano test's p."""
    pairs, cells = pd.concat([own, other], axis=1).dropna().sort_index(), []
    for horizon in _HORIZONS:
        days = pairs[pairs.index.get_level_values("horizon") == horizon].to_numpy()
        p_value = mean_test(days[:, 1] - days[:, 0], horizon) if len(days) else np.nan
        cells.append(_cell(days[:, 0].sum() / days[:, 1].sum(), p_value) if len(days) else "")
    return cells


def _cell(ratio: float, p_value: float) -> str:
    return f"{ratio:.3f}" + ("" if np.isnan(p_value) else f" ({p_value:.2f})")


def _basis_rows(runs: Mapping[str, pd.DataFrame], others: Path | None) -> Iterator[tuple]:
    for years, product, rows in _periods(runs):
        own, against = _basis(rows, product), ["" for _ in _HORIZONS]
        if others and (path := others / f"{product.lower()}-hedge/forecasts.parquet").exists():
            against = _tested(
                own["squared_error"], _basis(pd.read_parquet(path), product)["squared_error"]
            )
        sums = own.groupby("horizon").sum().loc[list(_HORIZONS)]
        rules = (
            ", ".join(f"{r:.2f}" for r in sums["squared_error"] / sums[k]) for k in sums.columns[1:]
        )
        yield years, product, *rules, *against


def _gain_rows(runs: Mapping[str, pd.DataFrame], target: str) -> Iterator[tuple]:
    for years, name, rows in _periods(runs):
        gains = network_gains(rows, _INDICES.get(name[:2], "000300")).set_index("horizon")
        gains = gains[gains["target"] == target].reindex(_HORIZONS).fillna({"target": ""})
        pairs = zip(gains["trained_ratio"], gains["p_value"], strict=True)
        yield years, name, *("" if np.isnan(ratio) else _cell(ratio, p) for ratio, p in pairs)


def _mape_rows(runs: Mapping[str, pd.DataFrame]) -> Iterator[tuple]:
    for years, name, rows in _periods(runs):
        rows = rows[rows["model"].isin([_MODEL, "combination"])]
        for subject in rows["subject"][
            rows["subject"].isin([*_INDICES, *_INDICES.values()])
        ].unique():
            own = rows[rows["subject"] == subject]
            losses = own[["forecast", "last"]].div(own["actual"], axis=0).sub(1).abs()
            sums = losses.groupby(own["horizon"]).sum()
            ratios = sums["forecast"] / sums["last"]
            cells = (f"{ratios[h]:.3f}" if h in ratios else "" for h in _HORIZONS)
            label = f"{subject}, {name}" if name == "combination" else subject
            yield years, label, *cells, f"{ratios.max():.3f} at {ratios.idxmax()}"


def _interval_rows(runs: Mapping[str, pd.DataFrame]) -> Iterator[tuple]:
    for years, product, rows in _periods(runs):
        rows = rows[rows["subject"] == _INDICES[product]]
        own = rows[rows["model"] == _MODEL]
        for level in LEVELS:
            scores = rows.assign(score=interval_scores(rows, level))
            means = scores.pivot_table("score", "horizon", "model")
            ratios = means[_MODEL] / means["garch"]
            inside = own["actual"].between(own[f"lo{level}"], own[f"hi{level}"])
            covered = inside.groupby(own["horizon"]).mean()
            cells = (f"{ratios[h]:.3f} ({covered[h]:.0%})" for h in _HORIZONS)
            worst = f"{ratios.max():.3f} at {ratios.idxmax()}"
            yield years, _INDICES[product], f"{level}%", *cells, worst


def real(store: Path, cache: Path, others: Path | None = None) -> None:
    garch = {"models.garch": {}}
    runs = {p: _forecasts(f"{p.lower()}-hedge", store, cache, garch) for p in ("IF", "IC", "IH")}
    runs["IM"] = _forecasts("ic-hedge", store, cache, garch | _YOUNG)
    rules = ["Over no-change's", "Over linear decay's"]
    print_table(
        "Squared error in the basis", ["Years", "", *rules, *_DAYS], _basis_rows(runs, others)
    )
    headings = ["Years", "Index", "Level", *_DAYS, "Worst horizon"]
    print_table("Interval score over GARCH's, and coverage", headings, _interval_rows(runs))

    alone = _forecasts("if-hedge", store, cache, {f"models.{_MODEL}.linear_start": False})
    combined = {"combination": _forecasts("csi300-signal", store, cache, {})}
    headings = ["Years", "Subject", *_DAYS, "Worst horizon"]
    print_table("MAPE over no-change's", headings, _mape_rows(runs | combined))
    for target, own in {
        "basis": runs | {"IF, with no linear start": alone},
        "size": runs,
        "index": runs | combined,
    }.items():
        title = f"Trained over untrained: {target}"
        print_table(title, ["Years", "", *_DAYS], _gain_rows(own, target))


def with_input(store: Path, cache: Path, path: Path) -> None:
    def losses(config: str, model: str, changes: Mapping) -> dict[str, pd.Series]:
        forecasts = _forecasts(config, store, cache, {"end": _INPUT_ENDS, **changes})
        rows = forecasts.query(f"model == '{model}' and subject == '000300'").dropna()
        rows = rows.set_index(["horizon", "origin"])
        found = {"index": (rows["forecast"] - rows["actual"]) ** 2}
        if model == _MODEL:
            found["size"] = pd.Series(interval_scores(rows, LEVELS[0]), rows.index)
            found["basis"] = _basis(forecasts, "IF")["squared_error"]
        return found

    table = []
    for config, model in (("if-hedge", _MODEL), ("csi300-signal", "combination")):
        given = {"inputs.own": str(path), f"models.{model}.inputs": ["own"]}
        fed, bare = (losses(config, model, changes) for changes in (given, {}))
        table += [(model, target, *_tested(fed[target], bare[target])) for target in fed]
    print_table("Loss with the input, over that without", ["Model", "Of", *_DAYS], table)


if __name__ == "__main__":
    store, input_file, *others = (Path(name).resolve() for name in sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        real(store, Path(folder), *others)
        with_input(store, Path(folder), input_file)
