"""What holds for every page of the manual."""

import re
import tomllib

import pytest
from manual import PAGES, blocks, commands
from typer.main import get_command

from basisline.cli.app import app


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_toml_parses_and_its_links_lead_somewhere(page):
    for block in blocks(page, "toml"):
        tomllib.loads(block)
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, (path, anchor)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_the_manual_parses(page):
    for arguments in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("basisline", arguments)
