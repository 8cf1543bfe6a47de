"""A project folder works wherever it is put, and a copy reads nothing of the original's."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from accounts import step

from basisline.data import InputError
from basisline.engine import paper_init, paper_status
from basisline.engine.paper.account import open_account

CONFIG = """
spot = "000300"
product = "IF"
forecast_from = 2022-04-01
portfolios.book = "../files/book.csv"
inputs.news = "../files/news.csv"
models.level = { kind = "own.py:Level" }
models.desk = { kind = "file", path = "../files/desk.csv" }
strategies.hedge = { holding = "book" }
"""
OWN = """
import numpy as np
from basisline.models import Forecaster

class Level(Forecaster):
    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        return np.array([history.bars(s)["last"][-1] for s in self.subjects])
"""


@pytest.fixture
def project(tables, store, tmp_path):
    root = tmp_path / "desk"
    shutil.copytree(store, root / "store")
    for folder in ("files", "code"):
        (root / folder).mkdir()
    closes = tables["spot"].query("symbol == '000300'").set_index("date").close
    for name, column in (("book", "value"), ("news", "value"), ("desk", "forecast")):
        closes.rename(column).to_csv(root / f"files/{name}.csv")
    (root / "code/own.py").write_text(OWN)
    (root / "code/own.toml").write_text(CONFIG)
    paper_init(root / "accounts/a", root / "code/own.toml", root / "store", "2022-04-06")
    step(root / "accounts/a", "2022-04-07")
    return root


def rewrite(account, script):
    with closing(sqlite3.connect(account / "journal.sqlite")) as journal:
        journal.executescript(script)


def forget_its_place(account):
    """As the first release left it."""
    rewrite(account, "DROP TRIGGER places_delete; DELETE FROM places")


def files_of(account):
    with open_account(account, "status") as paper:
        config = paper.experiment.config
    own = config.models["level"]["kind"], config.models["desk"]["path"]
    return [paper.store, config.portfolios["book"], config.inputs["news"].path, *own]


def are_under(account, root):
    return all(str(path).startswith(f"{root}/") for path in files_of(account))


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_project_steps_on_with_its_own_files(project, tmp_path, carry, is_old):
    if is_old:
        forget_its_place(project / "accounts/a")
    new = tmp_path / "far/away/台"
    carry(project, new)
    assert are_under(new / "accounts/a", new)
    done = step(new / "accounts/a", "2022-04-08")
    assert (len(done.booked), done.notices, done.warnings) == (1, [], [])
    shutil.copytree(new, tmp_path / "again")
    assert are_under(tmp_path / "again/accounts/a", tmp_path / "again")
    if project.exists():
        assert are_under(project / "accounts/a", project)
        assert str(paper_status(project / "accounts/a").sheet.date) == "2022-04-07"


def test_a_copy_that_lacks_a_file_does_not_take_the_originals(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    (copy / "files/book.csv").unlink()
    with pytest.raises(InputError, match=r"copy.files.book\.csv"):
        step(copy / "accounts/a", "2022-04-08")


def test_a_project_comes_from_windows(project):
    paths = f"replace(replace(%s, '{project}', 'D:/desk'), '/', '%s')"
    rewrite(
        project / "accounts/a",
        "DROP TRIGGER places_update; DROP TRIGGER account_update;"
        f"UPDATE places SET folder = {paths % ('folder', chr(92))};"
        f"UPDATE account SET store = {paths % ('store', chr(92))},"
        f" config = {paths % ('config', 2 * chr(92))}",
    )
    assert are_under(project / "accounts/a", project)


def test_an_account_that_moves_alone_keeps_its_files(project, tmp_path):
    shutil.move(project / "accounts/a", project / "a")
    assert are_under(project / "a", project)
    assert step(project / "a", "2022-04-08").warnings == []
    shutil.copytree(project / "a", tmp_path / "other/a")
    (told,) = step(tmp_path / "other/a", "2022-04-11").warnings
    assert f"still reads {project / 'store'}" in str(told)


@pytest.mark.parametrize("is_old", [False, True])
def test_a_store_outside_the_project_stays_where_it_is(hedge_config, store, tmp_path, is_old):
    paper_init(tmp_path / "desk/a", hedge_config, store)
    if is_old:
        forget_its_place(tmp_path / "desk/a")
    (tmp_path / "desk" / store.name).mkdir()
    shutil.move(tmp_path / "desk", tmp_path / "far/desk")
    assert step(tmp_path / "far/desk/a", "2022-04-06").booked
