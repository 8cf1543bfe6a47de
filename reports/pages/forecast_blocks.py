"""A run's forecasts: the chart and table in its summary, and their tab."""

import pandas as pd

from ...data.table_formats import TextTable
from ...engine import Run
from ...models import BASELINE
from ...strategies.config import LINEAR_DECAY
from ..rendering import charts
from ..rendering.page import Block
from ..rendering.words import Words
from ..statistics.forecast_years import error_ratios
from ..statistics.returns import Track, by_year
from ..statistics.summary import Findings
from .forecast_verdict import featured_forecast
from .hedge_blocks import GAPS
from .learning_blocks import learning_blocks
from .pretraining_marks import with_pretraining_marked

_ACCURACY = (
    *("horizon", "model", "mse_ratio", "p_value"),
    *("mse", "rmse", "mae", "mape", "hit_rate", "hit_count", "origins"),
    "in_confidence_set",
)
_INTERVALS = ("horizon", "model", "coverage80", "coverage95", "score80", "score95")
_BASIS = (
    *("subject", "horizon", "model", "mse_ratio", "mse_p", "linear_decay_ratio", "linear_decay_p"),
    *("mse", "origins"),
)
_FAN = ("forecast", "lo80", "hi80", "lo95", "hi95")
# Each chart of a model's details, and how the names that go on it begin.
_DETAILS = {"weights": "weight_", "bands": ("band_high", "band_medium"), "trend": "band_low"}


def forecast_chart(found: Findings, say: Words) -> Block:
    """The price, with the `featured_forecast` and its intervals."""
    return _fan(found.run, *featured_forecast(found), say)


def errors_beside_returns(found: Findings, track: Track, say: Words) -> Block:
    """By year: the returns, what the forecasts added to them, and how accurate those were."""
    (model, horizon), years = featured_forecast(found), by_year(track)
    gains = found.forecast_gain_years.query("strategy == @track.lead")
    added = gains["cost_saved"].where(gains["control"] == LINEAR_DECAY, gains["saving"])
    years = years.assign(forecast_gain=added.astype(float).groupby(gains["year"]).sum())
    columns = ["year", "total_return", "benchmark_return", "forecast_gain"]
    heading = {"total_return": say.heading("lead_return")}
    if model == BASELINE:
        return say.block("years", say.table(years, *columns, **heading), half=True, lead=track.lead)
    years = years.join(error_ratios(found.run, model, horizon))
    heading["spot_ratio"] = say.heading("spot_ratio", spot=found.run.config.spot)
    table = say.table(years, *columns, "spot_ratio", "basis_ratio_to_decay", **heading)
    return say.block("errors_beside_returns", table, half=True, model=model, days=say.days(horizon))


def ratio_blocks(found: Findings, say: Words) -> list[Block]:
    """Each model's error over its baselines', on the basis and on the spot."""
    return [
        say.block("basis_ratios", basis_table(found.pooled_basis, say)),
        say.block("ratios", ratio_table(found.spot_errors, say), spot=found.run.config.spot),
    ]


def forecast_tab(found: Findings, say: Words) -> Block:
    run, errors = found.run, found.spot_errors
    config, refits = run.config, run.manifest.refit_dates
    palette, spot = charts.colours(config.models, BASELINE), config.spot
    rows = run.forecasts[
        (run.forecasts["subject"] == spot) & run.forecasts["model"].isin([*config.models])
    ]
    shortest = rows.groupby("model", sort=False)["horizon"].min().drop(BASELINE, errors="ignore")
    fans = [
        _fan(run, str(k), n, say) for k, n in shortest.items() if (k, n) != featured_forecast(found)
    ]
    gains = found.forecast_gains
    gains = gains.assign(control=[say(f"control_{name}") for name in gains["control"]])
    basis_chart, basis_errors = _basis_blocks(found, say)
    blocks = [
        Block("", "" if len(errors) else say("none_matured")),
        say.block("forecast_gains", say.table(gains, "strategy", "control", *GAPS)),
        # A universe's summary has its ranking in this chart's place.
        *([forecast_chart(found, say)] if found.ranking and len(found.strategies) else ()),
        *(ratio_blocks(found, say) if len(found.strategies) else ()),
        basis_chart,
        *_by_horizon(errors, palette, say),
        _gains(rows, run, palette, say),
        say.block("errors", _table(errors, _ACCURACY, say), folded=True, spot=spot),
        say.block("intervals", _table(errors, _INTERVALS, say), folded=True, spot=spot),
        basis_errors,
        *_other_errors(found, say),
        say.block("more_fans", fans, folded=True),
        say.block(
            "internals", [*learning_blocks(found, say), *_details(run, palette, say)], folded=True
        ),
        say.block(
            "refits", say.listed(refits) if len(shortest) else "", folded=True, count=len(refits)
        ),
    ]
    return say.block("forecasts", blocks)


def _basis_ratios(pooled: pd.DataFrame, say: Words) -> pd.DataFrame:
    """A row a horizon, and for each model and product, a column for each of the two baselines."""
    columns = {
        say(f"over_{name}", model=model, product=product): rows.set_index("horizon")[name]
        for (model, product), rows in pooled.groupby(["model", "subject"], sort=False)
        for name in ("mse_ratio", "linear_decay_ratio")
    }
    return pd.DataFrame(columns).sort_index()


def basis_table(pooled: pd.DataFrame, say: Words) -> TextTable:
    """A row for each product, model and baseline, and a column a horizon."""
    ratios = _basis_ratios(pooled, say)
    rows = [
        [str(name), *(say.figure("basis_error_ratio", ratio) for ratio in model_ratios)]
        for name, model_ratios in ratios.items()
    ]
    headings = [say.heading("horizon"), *map(str, ratios.index)]
    return TextTable(headings, [False, *[True] * len(ratios)], rows)


def ratio_table(errors: pd.DataFrame, say: Words) -> TextTable:
    """A row for each model that is not no-change, and a column a horizon."""
    ratios = errors.pivot(index="horizon", columns="model", values="mse_ratio")
    names = [name for name in errors["model"].unique() if (ratios[name] != 1).any()]
    rows = [[say.name(k), *(say.figure("mse_ratio", ratio) for ratio in ratios[k])] for k in names]
    headings = [say.heading("horizon"), *map(str, ratios.index)]
    return TextTable(headings, [False, *[True] * len(ratios)], rows)


def _basis_blocks(found: Findings, say: Words) -> list[Block]:
    ratios, rows = _basis_ratios(found.pooled_basis, say), found.basis_errors
    chart = None
    if len(ratios) > 1:
        palette = charts.colours(ratios.columns)
        chart = charts.by_horizon(ratios, ".2f", palette, say.heading("horizon"), 1)
    rows = rows.assign(subject=[_tenor(subject, say) for subject in rows["subject"]])
    table = say.table(rows, *_BASIS, mse_ratio=say.heading("unchanged_ratio"))
    return [
        say.block("basis_chart", chart, half=True),
        say.block("basis_errors", table, folded=True),
    ]


def _table(errors: pd.DataFrame, columns: tuple[str, ...], say: Words) -> TextTable:
    kept = errors["in_confidence_set"].map({True: say("yes"), False: say("no")})
    return say.table(errors.assign(in_confidence_set=kept), *columns)


def _other_errors(found: Findings, say: Words) -> list[Block]:
    """Variants on the spot, the main contract, any other subject, and then each contract."""
    config, columns = found.run.config, (*_ACCURACY, *_INTERVALS[2:])
    others = found.errors.drop(index=found.spot_errors.index)
    blocks, tenors = [], []
    for subject, rows in others.groupby("subject", sort=False):
        key = {config.spot: "variants", config.product: "main_contract"}.get(str(subject))
        key = key or ("other_subject" if subject in found.run.subjects else None)
        table = _table(rows, columns, say)
        if key:
            blocks.append(say.block(key, table, folded=True, subject=subject))
        else:
            tenors.append(Block(_tenor(str(subject), say), table, folded=True))
    return [*blocks, say.block("tenors", tenors, folded=True)]


def _tenor(subject: str, say: Words) -> str:
    product, _, place = subject.partition(" ")
    return f"{product} {say.term(place)}"


def _by_horizon(errors: pd.DataFrame, palette: dict[str, str], say: Words) -> list[Block]:
    if errors["horizon"].nunique() < 2 or errors["model"].nunique() < 2:
        return []
    blocks = []
    for column, style, par in (("mse_ratio", ".3f", 1), ("coverage80", ".1%", 0.8)):
        table = errors.pivot(index="horizon", columns="model", values=column)
        chart = charts.by_horizon(table, style, palette, say.heading("horizon"), par)
        blocks.append(say.block(f"{column}_by_horizon", chart, half=True))
    return blocks


def _gains(rows: pd.DataFrame, run: Run, palette: dict[str, str], say: Words) -> Block:
    horizon = min(run.config.horizons)
    rows = rows[(rows["horizon"] == horizon) & (rows["model"] != BASELINE)]
    gains = (rows["last"] - rows["actual"]) ** 2 - (rows["forecast"] - rows["actual"]) ** 2
    gains = rows.assign(gain=gains).pivot(index="origin", columns="model", values="gain").dropna()
    gains = gains.loc[:, gains.any()]
    refits = pd.DatetimeIndex(run.manifest.refit_dates).intersection(pd.DatetimeIndex(gains.index))
    chart = charts.marked(charts.lines(gains.cumsum(), ",.6~r", palette), refits, say("refit"))
    return say.block("gains", chart, half=True, days=say.days(horizon))


def _fan(run: Run, model: str, horizon: int, say: Words) -> Block:
    spot, chart = run.config.spot, None
    rows = run.forecasts.query("subject == @spot and model == @model and horizon == @horizon")
    if len(rows):
        names = {column: say.heading(column) for column in _FAN} | {"actual": say.name(spot)}
        chart = charts.fan(rows.set_index("target_date"), names)
        chart = with_pretraining_marked(chart, rows, run.details, say)
    return say.block("fan", chart, model=model, days=say.days(horizon), spot=spot)


def _details(run: Run, palette: dict[str, str], say: Words) -> list[Block]:
    shrinkage = run.details[run.details["name"] == "blend_trust"]
    shrinkage = shrinkage.pivot(index="origin", columns="model", values="value")
    blocks = [say.block("trust", charts.lines(shrinkage, ".1%", palette), half=True)]
    for model, rows in run.details.groupby("model", sort=False):
        table = rows.pivot(index="origin", columns="name", values="value")
        for key, start in _DETAILS.items():
            names = [name for name in rows["name"].unique() if name.startswith(start)]
            shown = table.loc[:, table.any()].filter(names).rename(columns=say.term)
            chart = charts.shares(shown) if key == "weights" else charts.lines(shown, ",.4~r")
            blocks.append(say.block(key, chart, half=True, model=model))
    return blocks
