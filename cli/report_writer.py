"""Has a worker write the report, since it can load the libraries while the run goes on."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..reports import Report


@contextmanager
def report_writer(jobs: int | None) -> Iterator[Callable[..., "Report"]]:
    """Gives a way to call one of `basisline.reports`' functions, by its name."""
    from ..engine.compute.workers import all_cores, workers
    from ..reports.libraries import load_libraries

    if min(jobs or 2, all_cores()) == 1 or "basisline.reports.pages" in sys.modules:
        yield _written
        return

    def in_worker(*arguments: Any) -> "Report":
        with suppress(BrokenProcessPool):
            return workers.greet(0)[0].submit(_written, *arguments).result()
        return _written(*arguments)

    with workers.loading(load_libraries):
        yield in_worker


def _written(name: str, *arguments: Any) -> "Report":
    """It saves the page, and keeps only what the terminal prints."""
    from .. import reports

    report = getattr(reports, name)(*arguments)
    return replace(report, findings=None, run=None, page=replace(report.page, sections=()))
