"""A result's key covers the code that it depends on, and no other."""

import importlib
import os
import re
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

import basisline
from basisline.data import import_files, load_rules
from basisline.engine.backtests.batches import BacktestTask
from basisline.engine.code import code_version as following
from basisline.engine.code import libraries
from basisline.engine.code.code_version import Name, code_version, reach
from basisline.engine.code.versions import version_of
from basisline.engine.forecasting.walk_forward import model_version
from basisline.models import MODELS, Target
from basisline.strategies import Hedge

ROOT = Path(__file__).parents[3]
TREE = {
    "__init__.py": "from .inner import model\nfrom .reader import read",
    "reader.py": "def read(): return 1",
    "inner/__init__.py": "from .model import Model as model",
    "inner/model.py": (
        "from ..deep.er.parts import SCALE\n"
        "class Model:\n"
        "    def fit(self):\n"
        "        from . import late\n"
        "        return SCALE * late.table()\n"
    ),
    "inner/late.py": "def table(): return open('table.toml'), 1",
    "inner/table.toml": "fee = 1",
    "deep/__init__.py": "",
    "deep/er/__init__.py": "",
    "deep/er/parts.py": "_BASE = 1\nSCALE = 2 * _BASE\nUNUSED = 3",
}


@pytest.fixture
def forget():
    """As a new process would."""

    def clear():
        following._version.cache_clear()
        following._our_outline.cache_clear()

    clear()
    yield clear
    clear()


def model(kind, **settings):
    return MODELS[kind](target=Target("000300", "IF"), **settings)


@pytest.mark.parametrize(
    ("file", "old", "counts"),
    [
        ("deep/er/parts.py", "1", True),
        ("inner/late.py", "1", True),
        ("inner/table.toml", "1", True),
        ("deep/er/parts.py", "3", False),
        ("reader.py", "1", False),
    ],
)
def test_names_are_followed_through_nested_packages(
    tmp_path, monkeypatch, forget, file, old, counts
):
    monkeypatch.setattr(basisline, "__path__", [str(tmp_path), *basisline.__path__])
    versions = []
    for tree in (TREE, TREE | {file: TREE[file].replace(old, "9")}):
        for name, text in tree.items():
            (path := tmp_path / "trial" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            os.utime(path, (0, 0))
        importlib.invalidate_caches()
        forget()
        versions.append(code_version([Name("basisline.trial", "model")]))
    assert (versions[0] != versions[1]) == counts


@pytest.mark.parametrize(
    ("module", "changed"),
    [
        (import_files.__module__, set()),
        (load_rules.__module__, {"hedge"}),
        (MODELS["garch"].__module__, {"garch"}),
        (MODELS["no-change"].__mro__[2].__module__, {"garch", "combination"}),
    ],
)
def test_an_edit_changes_only_the_keys_that_depend_on_it(monkeypatch, forget, module, changed):
    def keys():
        forget()
        models = {kind: model_version(model(kind)) for kind in ("garch", "combination")}
        return {**models, "hedge": version_of(BacktestTask, Hedge)}

    before, edited, source = keys(), libraries.source_path(module), following._source
    edit = lambda text: re.sub(rb"(?m)^((def|class) \w+)\(", rb"\1 (", text)  # noqa: E731
    monkeypatch.setattr(following, "_source", lambda p: (edit if p == edited else bytes)(source(p)))
    assert {name for name, key in keys().items() if key != before[name]} == changed


@pytest.mark.parametrize(
    ("kind", "settings", "library"),
    [
        ("ridge", {}, "scikit-learn"),
        ("garch", {}, "arch"),
        ("garch", {}, "scipy"),
        ("sf-transformer", {}, "torch"),
        ("combination", {}, "emd-signal"),
        ("combination", {}, "llvmlite"),
        ("combination", {"regressor": "sklearn.svm:SVR"}, "scikit-learn"),
    ],
)
def test_a_librarys_upgrade_changes_the_key(monkeypatch, forget, kind, settings, library):
    before = [model_version(one) for one in (model(kind, **settings), model("no-change"))]
    described = libraries._described
    assert described(library)[0] == metadata.version(library)
    upgraded = lambda name: ("99", described(name)[1]) if name == library else described(name)  # noqa: E731
    monkeypatch.setattr(libraries, "_described", upgraded)
    forget()
    assert model_version(model(kind, **settings)) != before[0]
    assert model_version(model("no-change")) == before[1]


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [project["optional-dependencies"][name] for name in ("chronos", "cluster")]
    declared = set(re.findall(r"[\w-]+", str([project["dependencies"], extras]).lower()))
    folders = [
        Path(libraries.source_path(f"basisline.{name}")).parent
        for name in ("cli", "data", "engine", "models", "reports", "strategies")
    ]
    modules = [
        ".".join(["basisline", *path.relative_to(folder.parent).with_suffix("").parts])
        for folder in folders
        for path in folder.rglob("[!_]*.py")
    ]
    imported = set(map(libraries.top_of, reach(map(Name, modules)).libraries))
    suppliers = {name.lower() for top in imported for name in libraries._suppliers(top)}
    assert "quantstats" in suppliers
    assert not {name for name in suppliers if not {name, name.replace("_", "-")} & declared}
