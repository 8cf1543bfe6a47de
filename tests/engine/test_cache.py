import os

from basisline.engine import cache as caches
from basisline.engine import prune_cache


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
