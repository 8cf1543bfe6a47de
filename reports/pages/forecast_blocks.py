"""The forecast section of a run's page. The basis leads, then the spot, and the rest is folded."""

import pandas as pd

from ...data.table_formats import TextTable
from ...engine import Run
from ...models import BASELINE
from ..rendering import charts
from ..rendering.page import Block
from ..rendering.words import Words
from ..statistics.summary import Findings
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
# A longer table of errors is folded, under one of the ratios alone.
_UNFOLDED_ROWS = 9
_FAN = ("forecast", "actual", "lo80", "hi80", "lo95", "hi95")
# Each chart of a model's details, and how the names that go on it begin.
_DETAILS = {"weights": "weight_", "bands": ("band_high", "band_medium"), "trend": "band_low"}


def forecast_section(found: Findings, say: Words) -> Block:
    run, errors = found.run, found.spot_errors
    config = run.config
    rows = run.forecasts[
        (run.forecasts["subject"] == config.spot) & run.forecasts["model"].isin([*config.models])
    ]
    palette, spot = charts.colours(config.models, BASELINE), config.spot
    fans, details = _fans(rows, run, say), _details(run, palette, say)
    refits = say.listed(run.manifest.refit_dates)
    is_long = len(errors) > _UNFOLDED_ROWS
    blocks = [
        *_basis_blocks(found, say),
        *fans[:1],
        *_by_horizon(errors, palette, say),
        say.block("ratios", ratio_table(errors, say) if is_long else None, spot=spot),
        _gains(rows, run, palette, say),
        say.block("errors", _table(errors, _ACCURACY, say), folded=is_long, spot=spot),
        Block("", "" if len(errors) else say("none_matured")),
        *learning_blocks(found, say),
        *details,
        say.block("intervals", _table(errors, _INTERVALS, say), folded=True, spot=spot),
        say.block("more_fans", fans[1:], folded=True),
        *_other_errors(found, say),
        say.block("refits", refits, folded=True, count=len(run.manifest.refit_dates)),
    ]
    return say.block("forecasts", blocks)


def _basis_ratios(pooled: pd.DataFrame, say: Words) -> pd.DataFrame:
    """A row a horizon, and for each model and product, a column for each of the two yardsticks."""
    columns = {
        say(f"over_{name}", model=model, product=product): rows.set_index("horizon")[name]
        for (model, product), rows in pooled.groupby(["model", "subject"], sort=False)
        for name in ("mse_ratio", "linear_decay_ratio")
    }
    return pd.DataFrame(columns).sort_index()


def basis_table(pooled: pd.DataFrame, say: Words) -> TextTable:
    """A row for each product, model and yardstick, and a column a horizon."""
    ratios = _basis_ratios(pooled, say)
    rows = [
        [str(name), *(say.figure("basis_error_ratio", ratio) for ratio in own)]
        for name, own in ratios.items()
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
        say.block("basis_ratios", basis_table(found.pooled_basis, say)),
        say.block("basis_chart", chart),
        say.block("basis_errors", table, folded=True),
    ]


def _table(errors: pd.DataFrame, columns: tuple[str, ...], say: Words) -> TextTable:
    kept = errors["in_confidence_set"].map({True: say("yes"), False: say("no")})
    return say.table(errors.assign(in_confidence_set=kept), *columns)


def _other_errors(found: Findings, say: Words) -> list[Block]:
    """Variants on the spot, then the main contract and the tenors."""
    config, columns = found.run.config, (*_ACCURACY, *_INTERVALS[2:])
    others = found.errors.drop(index=found.spot_errors.index)
    blocks, tenors = [], []
    for subject, rows in others.groupby("subject", sort=False):
        key = {config.spot: "variants", config.product: "main_contract"}.get(str(subject))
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
    refits = pd.DatetimeIndex(run.manifest.refit_dates).intersection(pd.DatetimeIndex(gains.index))
    chart = charts.marked(charts.lines(gains.cumsum(), ",.6~r", palette), refits, say("refit"))
    return say.block("gains", chart, horizon=horizon)


def _fans(rows: pd.DataFrame, run: Run, say: Words) -> list[Block]:
    """Each model at its shortest horizon, after what the lead strategy reads."""
    config, lead = run.config, run.plans.get(str(run.config.report.strategy))
    read = [*lead.forecasts(), *lead.contract_forecasts()] if lead else []
    shortest = rows.groupby("model", sort=False)["horizon"].min().to_dict()
    if len(shortest) > 1:
        shortest.pop(BASELINE, None)
    wanted = [*((feed.model, feed.horizon) for feed in read), *shortest.items()]
    names, blocks = {column: say.heading(column) for column in _FAN}, []
    for model, horizon in dict.fromkeys(wanted):
        own = rows[(rows["model"] == model) & (rows["horizon"] == horizon)]
        if len(own):
            chart = charts.fan(own.set_index("target_date"), names)
            chart = with_pretraining_marked(chart, own, run.details, say)
            blocks.append(say.block("fan", chart, model=model, horizon=horizon, spot=config.spot))
    return blocks


def _details(run: Run, palette: dict[str, str], say: Words) -> list[Block]:
    trust = run.details[run.details["name"] == "blend_trust"]
    trust = trust.pivot(index="origin", columns="model", values="value")
    blocks = [say.block("trust", charts.lines(trust, ".1%", palette), half=True)]
    for model, rows in run.details.groupby("model", sort=False):
        table = rows.pivot(index="origin", columns="name", values="value")
        for key, start in _DETAILS.items():
            names = [name for name in rows["name"].unique() if name.startswith(start)]
            own = table.loc[:, table.any()].filter(names).rename(columns=say.term)
            chart = charts.shares(own) if key == "weights" else charts.lines(own, ",.4~r")
            blocks.append(say.block(key, chart, half=True, model=model))
    return blocks
