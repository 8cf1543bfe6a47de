"""Imports go one way, between the folders and between the packages of each."""

import ast
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

from basisline import engine, reports

ROOT = Path(__file__).parents[1]
RUN_TO_REPORTS = "run_folder", "reports"
MAY_IMPORT = {
    "wording": set(),
    "data": set(),
    "models": {"data"},
    "strategies": {"data"},
    "engine": {"data", "models", "strategies", "configs"},
    "reports": {"data", "models", "strategies", "engine"},
    "cli": {"data", "engine", "reports"},
}


def imports(folder):
    """Each importing module and what it imports, lazily too, as tuples of names."""
    for path in (ROOT / folder).rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((own, tuple(alias.name.split("."))) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = ".".join(["basisline", *own[:-1]])
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((own, (*module.split("."), alias.name)) for alias in node.names)


def ours(folder):
    return [(own, other[1:]) for own, other in imports(folder) if other[0] == "basisline"]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    # A `Run` opens its own report.
    imported = {other[0] for own, other in ours(folder) if (own[1], other[0]) != RUN_TO_REPORTS}
    assert imported - {folder, "wording"} <= MAY_IMPORT[folder]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_the_sub_packages_of_a_folder_have_no_cycle(folder):
    packages = TopologicalSorter()
    for own, other in ours(folder):
        if other[0] == folder and own[1] != other[1]:
            packages.add(own[1], other[1])
    assert len(list(packages.static_order())) > 1


@pytest.mark.parametrize("package", [engine, reports])
def test_each_name_that_is_loaded_on_first_use_exists(package):
    assert "compare" in package.__all__ or "run" in package.__all__
    for name in package.__all__:
        assert getattr(package, name) is not None


def test_what_the_benchmarks_import_of_ours_exists():
    for *module, name in (other for _, other in ours("benchmarks") if other):
        found = import_module(".".join(["basisline", *module]))
        assert hasattr(found, name) or import_module(f"{found.__name__}.{name}")


def test_the_account_knows_nothing_of_backtrader():
    reached = {other[:3] for _, other in imports("engine/accounting")}
    assert not [name for name in reached if {"backtrader", "strategies"} & {*name}]
    assert {name[2] for name in reached if name[:2] == ("basisline", "engine")} == {"accounting"}


@pytest.mark.parametrize(
    ("package", "other"), [("engine/auditing", "paper"), ("reports/statistics", "rendering")]
)
def test_a_sub_package_keeps_out_of_another(package, other):
    assert not [own for own, imported in ours(package) if imported[1] == other]
