"""The generated reference is current and complete, and its examples run."""

import doctest
import re
import shutil
import sys
from contextlib import chdir
from copy import deepcopy
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest
from futures_broker import FuturesBroker, save_ctp
from manual import ROOT, run_python

# With the checkout's root on the path, `data` and the rest could be imported by a second name.
_spec = spec_from_file_location("website", ROOT / "website/__init__.py")
sys.modules["website"] = module_from_spec(_spec)
exports, pages = import_module("website.api").exports, import_module("website.pages")

ENTRIES = {entry.name: entry for entries in exports().values() for entry in entries}
NEED_A_NETWORK = {"cluster", "fetch"}


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    """The folder and the names that the page's own setup leaves, and a broker's statement."""
    folder = tmp_path_factory.mktemp("reference")
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_cache_path", lambda name: folder / "cache")
        patch.setattr("joblib.cpu_count", lambda: 1)
        names = run_python("docs/reference/api.md")
        Path("statements").mkdir()
        broker = FuturesBroker(names["tables"], "2023-11-13", 20_000_000)
        save_ctp(Path("statements/today.txt"), broker.settle("2023-11-14", []))
    return folder, names


def test_the_committed_pages_are_what_make_reference_writes():
    written = pages.generated_pages().items()
    assert not [name for name, text in written if (pages.FOLDER / name).read_text("utf-8") != text]


@pytest.mark.parametrize("page", ["api.md", "commands.md", "settings.md"])
def test_each_parameter_option_and_setting_has_a_meaning(page):
    blank = r"(?m)^\| (`.*?`) .*\| (?:|Required\.|(?:Default:|It takes) [^.]*\.) \|$"
    assert not re.findall(blank, pages.generated_pages()[page])


def test_the_site_lists_every_page():
    listed = re.findall(r'"([\w/-]+\.md)"', (ROOT / "zensical.toml").read_text("utf-8"))
    assert {ROOT / "docs" / name for name in listed} == {*(ROOT / "docs").rglob("*.md")}


@pytest.mark.parametrize("name", ENTRIES)
def test_a_public_name_describes_its_parameters_and_its_example_runs(name, setup):
    entry, (folder, names) = ENTRIES[name], setup
    for part in (entry, *entry.methods):
        described = {k.strip(" *") for one in part.doc.params for k in one.arg_name.split(",")}
        assert part.summary and {one.name for one in part.arguments} <= described, part.name

    shutil.copytree(folder, ".", dirs_exist_ok=True)
    names = names | {"tables": deepcopy(names["tables"])} | {k: v.value for k, v in ENTRIES.items()}
    example = doctest.DocTestParser().get_doctest(entry.example, names, name, None, None)
    is_skipped = any(line.options.get(doctest.SKIP) for line in example.examples)
    assert example.examples and is_skipped == (name in NEED_A_NETWORK)
    assert not doctest.DocTestRunner(verbose=False).run(example).failed
