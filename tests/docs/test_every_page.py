"""What holds for every page of the manual."""

import re
import tomllib

import pytest
from manual import PAGES, ROOT, blocks, commands
from typer.main import get_command

from basisline.cli.app import app
from basisline.data import InputError
from basisline.data.exchange.spec import load_spec
from basisline.data.settings import merge
from basisline.engine import Config
from basisline.engine.code.plugins import names_a_class
from basisline.engine.paper.briefs.terminal_tables import Terminal
from basisline.engine.setup import experiment
from basisline.engine.setup.user_strategy import UserStrategy
from basisline.models import MODELS, Target
from basisline.models.ranking.catalogue import RANKERS

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
LEAST = {"spot": "000300", "product": "IF", "forecast_from": "2005-01-01"}


def check_config(text):
    """A block may be a part of a config, so each table is checked alone, and may lack settings."""
    tables = tomllib.loads(text)
    markets = ["XSHG", "XNYS"] if "rules" in tables and "market" not in tables else [None]
    config = Config.parse(merge(LEAST, tables))
    passes(
        *(lambda m=m: config.model_copy(update={"market": m}).trading_rules(False) for m in markets)
    )
    target = Target(config.spot, config.product, config.horizons)
    for name, table in config.models.items():
        if not names_a_class(kind := table.get("kind", name)):
            ranks = [True] if "ranking" in table or kind not in MODELS else [False, kind in RANKERS]
            passes(
                *(lambda a=(name, table, target, r, False): experiment._models(*a) for r in ranks)
            )
    for name, table in config.strategies.items():
        if names_a_class(table.get("kind", name)):
            assert {*table} <= {"kind", "account", "analyzers", *UserStrategy.setting_names()}
        elif "kind" in table or name in experiment.STRATEGIES:
            passes(lambda a=(name, table, config, False): experiment._strategy_spec(*a))
        else:
            kinds = [
                (name, table | {"kind": kind}, config, False) for kind in experiment.STRATEGIES
            ]
            passes(*(lambda a=a: experiment._strategy_spec(*a) for a in kinds))


def passes(*checks):
    """One of them does, or finds nothing but missing settings."""
    faults = []
    for check in checks:
        try:
            return check()
        except InputError as error:
            faults.append(str(error))
            if all("is missing" in line for line in faults[-1].splitlines()):
                return None
    raise InputError("\n".join(faults))


def test_each_toml_block_is_a_config_a_market_or_a_terminal(page):
    for text in blocks(page, "toml"):
        tables = tomllib.loads(text)
        if "name" in tables:
            load_spec(text)
        elif "columns" in tables:
            Terminal.parse(tables)
        else:
            check_config(text)


def test_its_links_lead_somewhere(page):
    """The site's build checks its own links. These are the ones that GitHub follows."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, (path, anchor)


def test_each_command_parses(page):
    for arguments in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("basisline", arguments)
