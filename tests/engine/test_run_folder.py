import hashlib
import json
from dataclasses import fields, replace

import pandas as pd
import pytest
from experiments import plain_config, quick_tables

from basisline.data import InputError, Message, build_market
from basisline.engine import Manifest, Run, run
from basisline.reports import tearsheet
from basisline.reports.statistics.trading import rolls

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
        "fills": "strategy date instrument phase quantity price fee reason message",
        "events": "strategy date instrument kind quantity reason message",
        "equity": "strategy date equity cash margin interest distributions share_cash futures_cash",
        "exposure": "strategy date holding_value futures_value limit_move_cash cash_needed "
        "cash_overrun",
    }
    for name, expected in columns.items():
        assert list(pd.read_parquet(tmp_path / f"run/{name}.parquet")) == expected.split()


def test_notes_are_english_in_the_manifest_and_come_back_as_messages(market, tmp_path):
    short = Message.of("events.short_of_cash", amount=1200.5)
    facts = {"data_hashes": {}, "versions": {}, "refit_dates": [], "analyses": {}}
    manifest = Manifest(synthetic=False, notes=[short, "mine {0}"], warnings=[short], **facts)
    replace(run(CONFIG, market, jobs=1), manifest=manifest).save(tmp_path)
    stored, loaded = json.loads((tmp_path / "manifest.json").read_bytes()), Run.load(tmp_path)
    assert stored["notes"] == loaded.manifest.notes == [str(short), "mine {0}"]
    assert stored["warnings"] == loaded.manifest.warnings == [str(short)]
    assert loaded.manifest.note_messages == (short, Message.given("mine {0}"))


@pytest.mark.parametrize("version", [1, 2])
def test_a_folder_from_before_messages_keeps_its_text_and_its_rolls(market, tmp_path, version):
    ran = run(CONFIG, market, tmp_path, jobs=1)
    manifest = json.loads((tmp_path / "manifest.json").read_bytes())
    del manifest["note_messages"], manifest["warning_messages"]
    for name in ("fills", "events"):
        content = getattr(ran, name).drop(columns="message").to_parquet(index=False)
        (tmp_path / f"{name}.parquet").write_bytes(content)
        manifest["files"][f"{name}.parquet"] = hashlib.sha256(content).hexdigest()
    manifest |= {"format_version": version, "notes": ["an old note"]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))

    old = Run.load(tmp_path)
    assert old.manifest.note_messages == (Message.given("an old note"),)
    assert [str(Message.from_json(text)) for text in old.fills["message"]] == [*ran.fills["reason"]]
    assert rolls(old.fills)["old"].tolist() == ["IF2204", "IF2205"]
    assert "an old note" in tearsheet(old, language="zh").html


def test_a_run_is_reported_after_the_users_files_are_gone(market, tmp_path):
    source = tmp_path / "own.py"
    source.write_text(
        "import backtrader as bt\nclass Own(bt.Strategy): pass\nclass A(bt.Analyzer): pass"
    )
    strategies = {
        "own": {"kind": f"{source}:Own", "feeds": ["IF"]},
        "hedge": {"holding": "H00300", "share": 0.5, "analyzers": [f"{source}:A"]},
    }
    run(plain_config(strategies=strategies), market, tmp_path / "run", jobs=1)
    source.unlink()
    loaded = Run.load(tmp_path / "run")
    assert {name: plan.share for name, plan in loaded.plans.items()} == {"hedge": 0.5}
    metrics = tearsheet(loaded).metrics
    assert ([*metrics["strategies"]], [*metrics["hedges"]]) == (["own", "hedge"], ["hedge"])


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
