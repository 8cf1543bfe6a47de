"""Draws a run's learning curves."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator

from ...data import InputError
from ...data.errors import suggest
from .static_charts import ChartFigure

_STYLES = {"training": "--", "validation": "-"}
_MOST_LABELS = 12


def plot_losses(losses: pd.DataFrame, model: str | None = None) -> ChartFigure:
    """A row for each stage that trains networks, and a line for each refit: its networks' mean."""
    if model is not None and model not in (names := [*losses["model"].unique()]):
        raise InputError(f"'{model}' trained no network in this run. {suggest(model, names)}")
    if not len(losses := losses[losses["model"] == model] if model else losses):
        raise InputError("This run has no losses, since none of its models trained a network.")
    stages = losses.groupby(["model", "stage"], sort=False)
    figure = ChartFigure(figsize=(10, 2.8 * stages.ngroups), layout="constrained")
    grid = figure.subplots(stages.ngroups, len(_STYLES), sharey="row", squeeze=False)
    for row, ((name, stage), rows) in zip(grid, stages, strict=True):
        refits = rows.groupby(rows["date"].dt.strftime("%Y-%m-%d"))
        every = -(-refits.ngroups // _MOST_LABELS)
        for axes, (split, style) in zip(row, _STYLES.items(), strict=True):
            for at, (day, checks) in enumerate(refits):
                colour = colormaps["viridis"](0.9 * at / max(refits.ngroups - 1, 1))
                curve, label = checks.groupby("step")[split].mean(), None if at % every else day
                axes.plot(curve, style, color=colour, linewidth=1.2, label=label)
            axes.axhline(1, color="grey", linewidth=0.6)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.set(title=f"{name} ({stage}): {split}", xlabel="step")
        row[0].set_ylabel("MSE over the linear start's")
        row[-1].legend(title="refit", fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return figure
