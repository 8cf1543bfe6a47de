"""What the networks added, and which inputs moved the forecasts."""

import pandas as pd

from ...data.table_formats import TextTable
from ...models.forecaster import EFFECT, USER_INPUT
from ..rendering import charts
from ..rendering.page import Block
from ..rendering.words import Words
from ..statistics.inference import LEVEL
from ..statistics.summary import Findings

# Basis points of the index, and percent of the size.
_UNITS = {"basis": 10_000, "index": 10_000, "size": 100}
_CHARTED_DAYS = 60


def learning_blocks(found: Findings, say: Words) -> list[Block]:
    gains = found.network_gains
    gains = gains.assign(target=[say(f"target_{target}") for target in gains["target"]])
    blocks = [
        gain_summary(found, say),
        say.block("network_gains", say.table(gains, *gains.columns.drop("family_p")), folded=True),
    ]
    for model, effects in found.input_effects.groupby("model", sort=False):
        details = found.run.details[found.run.details["model"] == model]
        latest = [say.block("latest_effects", _effects(effects, "latest_effect", say))]
        blocks += [
            say.block("usual_effects", _effects(effects, "usual_effect", say), model=model),
            say.block(
                "daily_effects", latest + _daily(effects, details, say), folded=True, model=model
            ),
        ]
    return blocks


def gain_summary(found: Findings, say: Words) -> Block:
    """A line for each thing that a model forecasts. Its horizons share the 5% level."""
    lines = []
    for _, rows in found.network_gains.groupby(["model", "target"], sort=False):
        ratios = rows["trained_ratio"]
        clear = rows["family_p"] < LEVEL
        better, worse = (clear & (ratios < 1)).any(), (clear & (ratios > 1)).any()
        outcome = "unproven" if better == worse else "better" if better else "worse"
        outcome = "unknown" if rows["p_value"].isna().all() else outcome
        line = say(
            f"network_{'idle' if (ratios == 1).all() else outcome}",
            model=rows["model"].iloc[0],
            target=say(f"target_{rows['target'].iloc[0]}"),
            ratio=say.span("trained_ratio", ratios.min(), ratios.max()),
        )
        lines.append(line)
    return say.block("gain_summary", lines)


def _effects(effects: pd.DataFrame, column: str, say: Words) -> TextTable:
    """A row for each group of inputs, and a column for each target and horizon."""
    places = [*dict.fromkeys(zip(effects["target"], effects["horizon"], strict=True))]
    values = effects.set_index(["inputs", "target", "horizon"])[column]
    values *= [_UNITS[target] for target in effects["target"]]
    rows = [
        [_group(name, say), *(say.figure(column, values.get((name, *at))) for at in places)]
        for name in effects["inputs"].unique()
    ]
    headings = [say.heading("inputs"), *(_place(*at, say) for at in places)]
    return TextTable(headings, [False] + [True] * len(places), rows)


def _daily(effects: pd.DataFrame, details: pd.DataFrame, say: Words) -> list[Block]:
    """The latest days, at the shortest horizon."""
    blocks, horizon = [], effects["horizon"].min()
    for target in effects["target"].unique():
        start = f"{EFFECT}/{target}/{horizon}/"
        rows = details[details["name"].str.startswith(start)]
        table = rows.pivot(index="origin", columns="name", values="value")[rows["name"].unique()]
        table = table.set_axis([_group(n.removeprefix(start), say) for n in table], axis="columns")
        table = table.tail(_CHARTED_DAYS) * _UNITS[target]
        blocks.append(
            Block(_place(target, horizon, say), charts.lines(table.loc[:, table.any()], ",.2f"))
        )
    return blocks


def _place(target: str, horizon: int, say: Words) -> str:
    return say(f"effect_on_{target}", horizon=horizon)


def _group(name: str, say: Words) -> str:
    if name.startswith(USER_INPUT):
        return say("own_input", name=name.removeprefix(USER_INPUT))
    return say.term(f"inputs_{name}").removeprefix("inputs_")
