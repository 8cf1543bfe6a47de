"""A result's key covers all the code that it may depend on."""

import ast
import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

from basisline.engine.code import versions
from basisline.engine.code.libraries import required_versions, top_of
from basisline.engine.code.versions import hash_package, version_of
from basisline.engine.forecasting.walk_forward import model_version
from basisline.models import MODELS, Target

ROOT = Path(__file__).parents[3]


def model(kind, **settings):
    return MODELS[kind](target=Target("000300", "IF"), **settings)


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("models/deep/er/parts.py", True),
        ("models/text/events.toml", True),
        ("models/__pycache__/parts.nbi", False),
        ("docs/index.md", False),
    ],
)
def test_any_file_of_the_package_counts_but_not_its_line_endings(tmp_path, file, counts):
    def hashed(text):
        (tmp_path / file).write_bytes(text)
        return hash_package(tmp_path)

    for name in ("models/__init__.py", file):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert hashed(b"x = 1\n") == hashed(b"x = 1\r\n")
    assert (hashed(b"x = 1\n") != hashed(b"x = 2\n")) == counts


@pytest.mark.parametrize("library", ["scikit-learn", "torch", "emd-signal", "python-dateutil"])
def test_a_librarys_upgrade_changes_the_key(monkeypatch, library):
    before, found = model_version(model("ridge")), dict(required_versions())
    assert found[library] == metadata.version(library)
    monkeypatch.setattr(versions, "required_versions", lambda: [*(found | {library: "99"}).items()])
    assert model_version(model("ridge")) != before


def test_another_librarys_upgrade_counts_only_for_code_that_may_use_it(monkeypatch):
    before = version_of(model("ridge")), version_of(pytest.approx)
    monkeypatch.setattr(versions, "installed_versions", lambda: [("xgboost", "99")])
    assert version_of(model("ridge")) == before[0]
    assert version_of(pytest.approx) != before[1]


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [v for k, v in project["optional-dependencies"].items() if k not in ("dev", "peers")]
    listed = str([project["dependencies"], extras]).lower().replace("_", "-")
    declared = set(re.findall(r"[\w-]+", listed))
    imported = set()
    sources = (p for init in ROOT.glob("*/__init__.py") for p in init.parent.rglob("*.py"))
    for path in (p for p in sources if "node_modules" not in p.parts):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {top_of(alias.name) for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(top_of(node.module))
    examples = {path.stem for path in ROOT.glob("examples/*.py")}
    known = metadata.packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"basisline", *examples}
    suppliers = {name.lower() for top in libraries for name in known.get(top, [top])}
    assert "quantstats" in suppliers
    assert {name.replace("_", "-") for name in suppliers} <= declared
