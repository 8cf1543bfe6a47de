import json
from dataclasses import fields

import pandas as pd
import pytest
from experiments import plain_config, quick_tables

from basisline.data import InputError, build_market
from basisline.engine import Run, run

CONFIG = plain_config(strategies={"hedge": {"holding": "H00300"}})


@pytest.fixture(scope="module")
def market():
    return build_market(quick_tables(end="2022-05-31"))


def test_a_run_folder_has_the_documented_columns_and_opens_whole(market, tmp_path):
    saved, loaded = run(CONFIG, market, tmp_path / "run", jobs=1), Run.load(tmp_path / "run")
    assert (loaded.manifest, loaded.config) == (saved.manifest, saved.config)
    for field in fields(Run)[2:]:
        pd.testing.assert_frame_equal(getattr(loaded, field.name), getattr(saved, field.name))
    columns = {
        "forecasts": "model subject origin horizon target_date last forecast actual "
        "lo80 hi80 lo95 hi95",
        "fills": "strategy date instrument phase quantity price fee reason",
        "equity": "strategy date equity cash margin interest distributions",
    }
    for name, expected in columns.items():
        assert list(pd.read_parquet(tmp_path / f"run/{name}.parquet")) == expected.split()


def test_the_saved_config_runs_it_again(market, tmp_path):
    first = run(CONFIG, market, tmp_path / "run", jobs=1)
    assert run(tmp_path / "run/config.toml", market, jobs=1).equity.equals(first.equity)


def test_a_rerun_keeps_the_users_files_and_never_overwrites_a_foreign_folder(market, tmp_path):
    run(CONFIG, market, tmp_path / "run", jobs=1)
    (tmp_path / "run/notes.txt").write_text("mine")
    run(CONFIG, market, tmp_path / "run", jobs=1)
    assert (tmp_path / "run/notes.txt").read_text() == "mine"
    (tmp_path / "config.toml").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        run(CONFIG, market, tmp_path, jobs=1)


def test_a_half_written_or_later_run_folder_does_not_open(market, tmp_path):
    run(CONFIG, market, tmp_path, jobs=1)
    (tmp_path / "fills.parquet").write_bytes((tmp_path / "events.parquet").read_bytes())
    with pytest.raises(InputError, match="half written"):
        Run.load(tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 99, "files": {}}))
    with pytest.raises(InputError, match="Upgrade"):
        Run.load(tmp_path)
