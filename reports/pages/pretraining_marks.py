"""Shades the forecasts whose outcomes a pretrained model may have been trained on."""

import pandas as pd

from ...data.settings import merge
from ..rendering.charts import Chart
from ..rendering.words import Words

_SHADE = "rgba(217, 130, 43, 0.12)"


def with_pretraining_marked(
    fan: Chart, rows: pd.DataFrame, details: pd.DataFrame, say: Words
) -> Chart:
    """`fan` shows one model's `rows` of the forecast table, by their target dates."""
    marks = details[(details["name"] == "maybe_trained_on") & (details["value"] > 0)]
    seen = rows.merge(marks[["model", "origin"]])["target_date"]
    if seen.empty:
        return fan
    days = {"x0": f"{seen.min():%Y-%m-%d}", "x1": f"{seen.max():%Y-%m-%d}"}
    look = {"fillcolor": _SHADE, "line": {"width": 0}, "layer": "below", "showlegend": True}
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "name": say("maybe_trained_on")}
    return Chart(fan.traces, merge(fan.layout, {"shapes": [band | days | look]}))
