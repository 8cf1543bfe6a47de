"""Reads the manual's code blocks, and follows them as a reader would."""

import re
import runpy
import shlex
from pathlib import Path
from textwrap import dedent

from typer.testing import CliRunner

from basisline.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
# The pages' dates, and later ones that leave a month or two to run.
LATER = {"2014-01-01": "2018-10-01", "2016-01-01": "2018-11-01", "2023-01-01": "2023-11-01"}
LATER |= {'"2022-01-01"': '"2023-11-01"'}


def blocks(page, *languages):
    fenced = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"))
    return [dedent(text) for kind, text in fenced if kind in languages]


def commands(page):
    lines = [line for block in blocks(page, "", "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("basisline ")]


def basisline(*arguments):
    """Runs a command that must succeed, and returns what it printed."""
    result = CliRunner().invoke(app, [*arguments])
    assert result.exit_code == 0, (arguments, result.exception, result.output)
    return result.output


def follow(page):
    """Runs its commands in order."""
    for command in commands(ROOT / page):
        basisline(*command)


def read_along(page, until=None, added=None):
    """Does what each block says, in order, up to the heading `until`. Returns Python's names.

    A block that opens with `# name.ext` is saved as that. A command that starts with a key of
    `added` gets those options too. Downloads are left out.
    """
    names, whole = {}, (ROOT / page).read_text("utf-8")
    whole = whole[: whole.index(until)] if until else whole
    for kind, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", whole):
        for written, later in LATER.items():
            text = text.replace(written, later)
        if saved := re.match(r"# ([\w-]+\.\w+)\n", text):
            Path(saved[1]).write_text(text, "utf-8")
        elif kind == "python":
            exec(compile(text, page, "exec"), names)
        elif kind == "sh":
            for program, line in re.findall(r"(?m)^(basisline|python) (?!data fetch|-m)(.*)", text):
                if program == "python":
                    runpy.run_path(line)
                else:
                    more = [v for start, v in (added or {}).items() if line.startswith(start)]
                    basisline(*shlex.split(line, comments=True), *" ".join(more).split())
    return names


def run_python(page, **names):
    """Runs the page's Python blocks in order, as one script, and returns its names."""
    for block in blocks(ROOT / page, "python"):
        exec(compile(block, str(page), "exec"), names)
    return names
