"""Reads the manual's code blocks, and follows them as a reader would."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from basisline.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
SHORT = ["--jobs=1", "--set=forecast_from=2022-11-01", "--end=2022-12-15", "--set=refit=month"]
# What makes each config take seconds, on the two years of prices in `market`.
SMALL = {
    "if-hedge": [*SHORT, "--set=models.sf-transformer.steps=2"],
    "csi300-signal": [
        *SHORT,
        *(
            f"--set=models.combination.{one}"
            for one in ("trials=1", "window=32", "error_window=16")
        ),
    ],
    "examples/sweep.toml": [
        *SHORT,
        *(f"--set=sweep.strategies.forecast.{key}=[0.1]" for key in ("band", "full_signal")),
    ],
}


def blocks(page, *languages):
    fenced = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8"))
    return [text for kind, text in fenced if kind in languages]


def commands(page):
    lines = [line for block in blocks(page, "", "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("basisline ")]


def follow(*pages, small=SMALL, skip=()):
    """Runs their commands in order, less those with a word in `skip`, such as "fetch".

    A command is given the options that `small` lists under its second word.
    """
    for command in (command for page in pages for command in commands(ROOT / page)):
        if not {*command} & {*skip}:
            added = small.get(command[1], []) if command[1:] else []
            result = CliRunner().invoke(app, [*command, *added])
            assert result.exit_code == 0, (command, result.exception, result.output)


def run_python(page, **names):
    """Runs the page's Python blocks in order, as one script, and returns its names."""
    for block in blocks(ROOT / page, "python"):
        exec(compile(block, str(page), "exec"), names)
    return names
