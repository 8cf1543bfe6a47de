"""Tables with a row a calendar year, and a column for each strategy."""

from collections.abc import Mapping

import pandas as pd

from ...data.table_formats import TextTable
from ..rendering.words import Words
from ..statistics.summary import Findings

Columns = Mapping[str, tuple[str, pd.Series]]
"""By heading: the name of a figure, and its values by year."""

# With fewer than this share of a year's sessions, a year is marked as a part.
_WHOLE = 0.95


def columns_of(rows: pd.DataFrame, figure: str, say: Words, heading: str = "") -> Columns:
    """`heading` is the key of a sentence, which may name the strategy and what it is `against`."""
    columns = {}
    for name, years in rows.groupby("strategy", sort=False) if len(rows) else ():
        against = years.iloc[0].get("against")
        label = say(heading, strategy=name, against=against) if heading else say.name(str(name))
        columns[label] = figure, years.set_index("year")[figure]
    return columns


def year_table(found: Findings, say: Words, *parts: Columns) -> TextTable:
    columns = {heading: column for part in parts for heading, column in part.items()}
    sessions = found.run.equity["date"].drop_duplicates().dt.year.value_counts()
    whole = _WHOLE * found.run.manifest.sessions_a_year
    rows = [
        [
            str(year) if sessions[year] >= whole else say("part_of", year=year),
            *(say.figure(figure, values.get(year)) for figure, values in columns.values()),
        ]
        for year in sorted({year for _, values in columns.values() for year in values.index})
    ]
    table = TextTable([say.heading("year"), *columns], [False, *[True] * len(columns)], rows)
    return say.without_empty_columns(table)
