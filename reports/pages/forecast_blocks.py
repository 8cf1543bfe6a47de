"""The forecast section of a run's page. The config's models lead, and the rest is folded."""

import pandas as pd

from ...data.table_formats import TextTable
from ...engine import YARDSTICK, Run
from ..rendering import charts
from ..rendering.page import Block
from ..rendering.words import Words
from ..statistics.summary import Findings
from .learning_blocks import learning_blocks
from .pretraining_marks import with_pretraining_marked

_ACCURACY = (
    *("horizon", "model", "mse_ratio", "p_value"),
    *("mse", "rmse", "mae", "mape", "hit_rate", "origins"),
    "in_confidence_set",
)
_INTERVALS = ("horizon", "model", "coverage80", "coverage95", "score80", "score95")
_BASIS = ("subject", "horizon", "model", "origins", "mse", "mse_ratio", "linear_decay_ratio")
_FAN = ("forecast", "actual", "lo80", "hi80", "lo95", "hi95")
# Each chart of a model's details, and how the names that go on it begin.
_DETAILS = {"weights": "weight_", "bands": ("band_high", "band_medium"), "trend": "band_low"}


def forecast_section(found: Findings, say: Words) -> Block:
    run, errors = found.run, found.spot_errors
    config = run.config
    rows = run.forecasts[
        (run.forecasts["subject"] == config.spot) & run.forecasts["model"].isin([*config.models])
    ]
    palette, spot = charts.colours(config.models, YARDSTICK), config.spot
    fans, details = _fans(rows, run, say), _details(run, palette, say)
    refits = say.listed(run.manifest.refit_dates)
    blocks = [
        *fans[:1],
        *_by_horizon(errors, palette, say),
        _gains(rows, run, palette, say),
        say.block("errors", _table(errors, _ACCURACY, say), spot=spot),
        Block("", "" if len(errors) else say("none_matured")),
        *learning_blocks(found, say),
        *details,
        say.block("intervals", _table(errors, _INTERVALS, say), folded=True, spot=spot),
        say.block("more_fans", fans[1:], folded=True),
        *_other_errors(found, say),
        say.block("refits", refits, folded=True, count=len(run.manifest.refit_dates)),
    ]
    return say.block("forecasts", blocks)


def ratio_table(errors: pd.DataFrame, say: Words) -> TextTable:
    """A row a horizon, and a column for each model that is not no-change."""
    ratios = errors.pivot(index="horizon", columns="model", values="mse_ratio")
    names = [name for name in errors["model"].unique() if (ratios[name] != 1).any()]
    rows = [
        [str(horizon), *(say.figure("mse_ratio", ratio) for ratio in own)]
        for horizon, own in ratios[names].iterrows()
    ]
    headings = [say.heading("horizon"), *map(say.name, names)]
    return TextTable(headings, [True] * len(headings), rows * any(names))


def _table(errors: pd.DataFrame, columns: tuple[str, ...], say: Words) -> TextTable:
    kept = errors["in_confidence_set"].map({True: say("yes"), False: say("no")})
    return say.table(errors.assign(in_confidence_set=kept), *columns)


def _other_errors(found: Findings, say: Words) -> list[Block]:
    """Variants on the spot, then the main contract, the tenors and their basis."""
    config, columns = found.run.config, (*_ACCURACY, *_INTERVALS[2:])
    others, basis = found.errors.drop(index=found.spot_errors.index), found.basis_errors
    blocks, tenors = [], []
    for subject, rows in others.groupby("subject", sort=False):
        key = {config.spot: "variants", config.product: "main_contract"}.get(str(subject))
        table = _table(rows, columns, say)
        if key:
            blocks.append(say.block(key, table, folded=True, subject=subject))
        else:
            tenors.append(Block(_tenor(str(subject), say), table, folded=True))
    basis = basis.assign(subject=[_tenor(subject, say) for subject in basis["subject"]])
    table = say.table(basis, *_BASIS, mse_ratio=say.heading("unchanged_ratio"))
    return [
        *blocks,
        say.block("tenors", tenors, folded=True),
        say.block("basis_errors", table, folded=True),
    ]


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
    rows = rows[(rows["horizon"] == horizon) & (rows["model"] != YARDSTICK)]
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
        shortest.pop(YARDSTICK, None)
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
