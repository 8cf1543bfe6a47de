"""What every report is made of, and how it becomes one HTML file that needs nothing else."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import jinja2
import pandas as pd
from rich.cells import cell_len

from ...data import InputError
from ...data.files import write_together
from ...data.table_formats import TextTable
from ...engine import Run
from .charts import Chart
from .folders import check_report_folder
from .glossary import Glossary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .words import Words

_UNBREAKABLE = re.compile(r"(\d{4}-\d\d-\d\d|\bp [=<] \d\.\d+)")

Found = TypeVar("Found")
Outcome = Literal["better", "unproven", "worse", "unknown", "fact", "alarm"]
"""A "fact" is no verdict. An "alarm" has one colour in every language, unlike a loss."""


@dataclass(frozen=True)
class Picture:
    content: bytes
    media_type: str


@dataclass(frozen=True)
class ShadedTable(TextTable):
    """Its gains and losses are in the colours that the page's language has for them."""

    shades: list[list[float]]
    """For each cell, from -1 for the darkest loss to 1 for the darkest gain."""


@dataclass(frozen=True)
class Download:
    """A CSV file that travels inside the page, with a link in its navigation."""

    name: str
    csv: bytes


@dataclass(frozen=True)
class Block:
    """A titled part of a page. One with nothing in it is left out."""

    title: str
    content: "Content"
    note: str = ""
    folded: bool = False
    half: bool = False
    """It shares a row with its neighbour, where there is room."""

    def __bool__(self) -> bool:
        return any(self.content) if isinstance(self.content, list) else bool(self.content)


Content = TextTable | Chart | str | list[str] | list[Block] | None


@dataclass(frozen=True)
class Answer:
    """A question that a page opens with. A run's verdict is three, with one sentence each."""

    question: str
    outcome: Outcome
    headline: str
    lines: Sequence[str]
    codes: Sequence[str] = ()
    """What was found, as the catalogue's keys, which are the same in every language."""


class KeyFigure(NamedTuple):
    label: str
    value: str
    context: str = ""
    """What to read it against, such as the benchmark's figure."""


@dataclass(frozen=True)
class Page:
    """Its summary has the `description`, `figures`, `chart`, `answers` and `sections`."""

    words: "Words"
    title: str
    subtitle: str
    answers: Sequence[Answer]
    sections: Sequence[Block]
    warnings: Sequence[str] = ()
    """What a reader must know before the figures."""
    figures: Mapping[str, Sequence[KeyFigure]] = field(default_factory=dict)
    """By what they are figures of, such as the whole account."""
    brief: Sequence[Block] = ()
    """The tables and notes for a terminal, which prints as many as it has room for."""
    description: Sequence[str] = ()
    """What was traded."""
    chart: Block | None = None
    """It stands beside the answers."""
    tabs: Sequence[Block] = ()
    """Each is shown in place of the summary."""
    roster: Mapping[str, str] = field(default_factory=dict)
    """What each strategy does, by its label."""
    downloads: Sequence[Download] = ()
    is_handout: bool = False
    """It is short, and for people outside the desk."""
    logo: Picture | None = None
    stamp: str = ""
    """A few words from the catalogue, never a user's, at the foot of each printed sheet."""

    @property
    def verdicts(self) -> list[str]:
        return [line for answer in self.answers for line in answer.lines]

    def render(self, is_static: bool = False) -> str:
        """As HTML. A static page is the summary alone, with no script."""
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        templates.filters |= {
            "kind": lambda value: type(value).__name__,
            "unbreakable": _UNBREAKABLE.split,
            "width": cell_len,
            "base64": lambda content: base64.b64encode(content).decode(),
            "svg": lambda *given: import_module(".static_charts", __package__).svg(*given),
        }
        return templates.get_template("page.html").render(
            page=self,
            say=self.words,
            glossary=Glossary(self.words.language),
            version=version("basisline"),
            is_static=is_static,
            plotly="" if is_static else import_module("plotly.offline").get_plotlyjs(),
        )


def _charts(blocks: Iterable[Block | str | None]) -> Iterator[tuple[str, Chart]]:
    for block in blocks:
        if isinstance(block, Block) and block and not block.folded:
            if isinstance(block.content, Chart):
                yield block.title, block.content
            elif isinstance(block.content, list):
                yield from _charts(block.content)


@dataclass(frozen=True, repr=False)
class Report(Generic[Found]):
    """A page and its figures. A notebook shows the page's summary, and `print` its verdict.

    Attributes
    ----------
    findings
        The figures, as pandas objects.
    metrics : dict
        The same as plain values, as in `metrics.json`.
    html : str
        The whole page, which opens offline.

    Examples
    --------
    >>> report = tearsheet(result)
    >>> report.summary().index.tolist(), len(report.metrics["verdicts"])
    (['hedge', 'hold'], 3)
    """

    FILE: ClassVar[str] = "report.html"

    findings: Found
    page: Page
    figures: Mapping[str, Any]
    downloads: Sequence[Download] = ()
    """Those that are saved beside the page too."""
    run: Run | None = None
    """The only run whose folder it may be saved in."""
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    """What `summary` returns."""

    @property
    def metrics(self) -> dict[str, Any]:
        """Plain values for JSON. Returns are fractions, and an undefined figure is null."""
        page = self.page
        heading = {"title": page.title, "warnings": [*page.warnings], "verdicts": page.verdicts}
        return {**heading, **self.figures}

    @cached_property
    def html(self) -> str:
        return self.page.render()

    def summary(self) -> pd.DataFrame:
        """The key figures, as fractions, with a row for each strategy.

        A run that traded nothing has its forecast errors instead, by model and horizon.
        """
        return self.table

    def plot(self) -> "Figure":
        """The summary's charts as one matplotlib figure: return, drawdown and forecast."""
        from .static_charts import figure

        charts = _charts([self.page.chart, *self.page.sections])
        if not (dated := [(title, chart) for title, chart in charts if chart.is_dated]):
            raise InputError("This report has no series over time to plot.")
        return figure(dated, self.page.words)

    def save(self, folder: str | Path | None) -> Self:
        """Write the page and the files that go beside it.

        Parameters
        ----------
        folder : str, Path or None
            With None, nothing is written.
        """
        if folder is not None:
            files = {self.FILE: self.html.encode(), **self._beside(Path(folder))}
            write_together({Path(folder, name): content for name, content in files.items()})
        return self

    def _beside(self, folder: Path) -> dict[str, bytes]:
        check_report_folder(folder, self.run, is_sweep=bool(self.downloads))
        metrics = json.dumps(self.metrics, indent=2, ensure_ascii=False).encode()
        return {
            "metrics.json": metrics,
            **{download.name: download.csv for download in self.downloads},
        }

    def __repr__(self) -> str:
        return "\n".join([self.page.title, *self.page.verdicts])

    def _repr_html_(self) -> str:
        # In a frame, so that its styles keep out of the notebook's.
        frame = '<iframe srcdoc="{}" style="width: 100%; height: 800px; border: 0"></iframe>'
        return frame.format(html.escape(self.page.render(is_static=True)))
