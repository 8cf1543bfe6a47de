"""What every report is made of, and how it becomes one HTML file that needs nothing else."""

import base64
import html
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, TypeVar

import jinja2
from rich.cells import cell_len

from ...data import write_together
from ...data.table_formats import TextTable
from ...engine import Run
from .charts import Chart
from .folders import check_report_folder

if TYPE_CHECKING:
    from .words import Words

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
    """A CSV file that travels inside the page."""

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


Content = TextTable | Chart | Download | str | list[str] | list[Block] | None


@dataclass(frozen=True)
class Answer:
    """One of the questions on the first screen."""

    question: str
    outcome: Outcome
    headline: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Page:
    words: "Words"
    title: str
    subtitle: str
    answers: Sequence[Answer]
    sections: Sequence[Block]
    warnings: Sequence[str] = ()
    """What a reader must know before the figures."""
    figures: Sequence[tuple[str, str, str]] = ()
    """The first screen's few: a label, a value and its yardstick."""
    brief: Sequence[Block] = ()
    """The tables and notes that fit a terminal."""
    roster: Sequence[str] = ()
    """What each strategy does."""
    is_handout: bool = False
    """It is short, and for people outside the desk."""
    logo: Picture | None = None
    stamp: str = ""
    """A few of our own words, never a user's, at the foot of each printed sheet."""

    @property
    def verdicts(self) -> list[str]:
        return [line for answer in self.answers for line in answer.lines]


@dataclass(frozen=True, repr=False)
class Report(Generic[Found]):
    """A notebook shows it inline. `findings` holds its figures as pandas objects."""

    FILE: ClassVar[str] = "report.html"

    findings: Found
    page: Page
    figures: Mapping[str, Any]
    downloads: Sequence[Download] = ()
    """Those that are saved beside the page too."""
    run: Run | None = None
    """The only run whose folder it may be saved in."""

    @property
    def metrics(self) -> dict[str, Any]:
        """Plain values for JSON. Returns are fractions, and an undefined figure is null."""
        page = self.page
        heading = {"title": page.title, "warnings": [*page.warnings], "verdicts": page.verdicts}
        return {**heading, **self.figures}

    @cached_property
    def html(self) -> str:
        from plotly.offline import get_plotlyjs

        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        templates.filters["kind"] = lambda value: type(value).__name__
        templates.filters["dated"] = lambda text: re.split(r"(\d{4}-\d\d-\d\d)", text)
        templates.filters["width"] = cell_len
        templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
        return templates.get_template("page.html").render(
            page=self.page, say=self.page.words, version=version("basisline"), plotly=get_plotlyjs()
        )

    def save(self, folder: str | Path | None) -> Self:
        """Writes the page and the files that go beside it, unless `folder` is None."""
        if folder is not None:
            files = {self.FILE: self.html.encode(), **self._beside(Path(folder))}
            write_together({Path(folder, name): content for name, content in files.items()})
        return self

    def _beside(self, folder: Path) -> dict[str, bytes]:
        check_report_folder(folder, self.run, is_sweep=bool(self.downloads))
        metrics = json.dumps(self.metrics, indent=2, ensure_ascii=False).encode()
        return {"metrics.json": metrics, **{one.name: one.csv for one in self.downloads}}

    def __repr__(self) -> str:
        return "\n".join([self.page.title, *self.page.verdicts])

    def _repr_html_(self) -> str:
        # In a frame, so that its styles and scripts keep out of the notebook's.
        frame = '<iframe srcdoc="{}" style="width: 100%; height: 800px; border: 0"></iframe>'
        return frame.format(html.escape(self.html))
