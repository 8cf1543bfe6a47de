import os

from experiments import assert_same_until, plain_config, quick_tables

from basisline.data import build_market
from basisline.engine import cache as caches
from basisline.engine import prune_cache, run
from basisline.engine.backtests import batches


def test_pruning_keeps_what_was_used_lately_and_frees_the_rest(tmp_path, monkeypatch):
    entries = {name: os.urandom(1_000_000) for name in ("stale", "read", "written")}
    with caches.open_cache(tmp_path) as cache:
        monkeypatch.setattr(caches, "_today", lambda: 100)
        cache.put({name: entries[name] for name in ("stale", "read")})
        monkeypatch.setattr(caches, "_today", lambda: 107)
        cache.get(["read"])
        cache.put({"written": entries["written"]})

        assert prune_cache(tmp_path, keep_days=8).kept_entries == 3
        pruned = prune_cache(tmp_path, keep_days=7)
        assert round(pruned.freed_bytes / 1e6) == 1
        assert cache.get(entries) == {name: entries[name] for name in ("read", "written")}

        assert prune_cache(tmp_path).kept_entries == 0
        assert pruned.file.stat().st_size < 50_000


def test_pruning_makes_no_cache_where_there_is_none(tmp_path):
    assert prune_cache(tmp_path / "none").freed_bytes == 0
    assert not (tmp_path / "none").exists()


def test_a_run_repeats_only_the_backtests_whose_settings_or_prices_changed(monkeypatch):
    tested, backtest = [], batches.Backtester.run
    monkeypatch.setattr(
        batches.Backtester,
        "run",
        lambda self, spec: tested.append(spec.plan) or backtest(self, spec),
    )

    def ran(tables, share):
        tested.clear()
        strategies = {"hedge": {"holding": "H00300", "share": share}, "hold": {"holding": "510300"}}
        return run(plain_config(strategies=strategies), build_market(tables), jobs=1), len(tested)

    tables = quick_tables(start="2022-02-01", end="2022-05-31")
    (fresh, all_run), (cached, none_run) = ran(tables, 1), ran(tables, 1)
    assert (all_run, none_run, ran(tables, 0.5)[1]) == (2, 0, 1)
    assert_same_until(fresh, cached, "2022-05-31")
    dearer = tables | {"rates": tables["rates"].assign(rate_pct=lambda rows: rows.rate_pct + 1)}
    assert ran(dearer, 1)[0].equity.interest.sum() > fresh.equity.interest.sum()
