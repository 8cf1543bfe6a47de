"""Runs each side of a comparison in a fresh process, and takes its time and its peak memory."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

_POLL_SECONDS = 0.05
_CHILD = """
import importlib, json, sys
sys.path.insert(0, sys.argv[1])
result = getattr(importlib.import_module(sys.argv[2]), sys.argv[3])(*json.loads(sys.argv[4]))
open(sys.argv[5], "w").write(json.dumps(result))
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    """The peak of resident memory, summed over the process and its workers."""
    result: Any = None


def measure_command(arguments: Sequence[object], folder: Path, **environment: str) -> Measured:
    with tempfile.TemporaryFile() as log:
        started, peak = time.perf_counter(), 0
        options = {"cwd": folder, "stdout": log, "stderr": log, "env": os.environ | environment}
        process = psutil.Popen([*map(str, arguments)], **options)
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(_POLL_SECONDS)
                break
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            raise subprocess.SubprocessError(log.read().decode()[-3000:])
    return Measured(seconds, peak / 2**20)


def basisline(
    folder: Path, *arguments: object, python: str = sys.executable, **environment: str
) -> Measured:
    command = [python, "-m", "basisline.cli", *arguments]
    return measure_command(command, folder, **environment)


def measure(function: Callable[..., Any], *arguments: object) -> Measured:
    """If the function's result has `seconds`, that is the time; else the whole process's is."""
    with tempfile.TemporaryDirectory() as folder:
        out, names = Path(folder, "result.json"), (function.__module__, function.__name__)
        given = json.dumps(arguments, default=str)
        command = [sys.executable, "-c", _CHILD, Path(__file__).parent, *names, given, out]
        whole, result = measure_command(command, Path(folder)), json.loads(out.read_text())
    return Measured(result.get("seconds", whole.seconds), whole.megabytes, result)


def timed(work: Callable[[], Any], repeats: int = 1) -> float:
    """The quickest of `repeats`."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time."""
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def hardware() -> str:
    cores, memory = psutil.cpu_count(), psutil.virtual_memory().total / 2**30
    return (
        f"{cores} {platform.machine()} cores, {memory:.0f} GB, Python {platform.python_version()}"
    )
