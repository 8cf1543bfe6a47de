import os
import sys
from pathlib import Path

import pytest

from basisline.data import Store, import_files
from basisline.engine.code.user_modules import user_modules


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("BASISLINE_TEST_DATA")
    if not folder:
        pytest.skip("BASISLINE_TEST_DATA does not name a folder of real market data")
    return Path(folder)


@pytest.fixture(scope="session")
def real_store(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real-store")
    import_files([real_data / "market"], folder)
    return Store(folder)


@pytest.fixture(scope="session")
def real_market(real_store):
    return real_store.market()


@pytest.fixture(autouse=True)
def dropped_folders_stay_dropped():
    """Undoing `syspath_prepend` would put an earlier test's plug-in folder back on the path."""
    before = {*user_modules.code().folders}
    yield
    dropped = before - {*user_modules.code().folders}
    sys.path[:] = [folder for folder in sys.path if folder not in dropped]


@pytest.fixture(autouse=True)
def private_user_cache(tmp_path, monkeypatch):
    """A run that names no cache gets an empty one, never the user's."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "user-cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
