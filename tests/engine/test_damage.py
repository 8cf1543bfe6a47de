"""A damaged cache heals, a damaged journal is named, and workers end with their parent."""

import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest
from experiments import plain_config

from basisline.data import InputError
from basisline.engine import paper_init, paper_status, paper_step
from basisline.engine.cache import hash_of, open_cache


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 0x90]) + content[place + 1 :]


def test_a_damaged_cache_gives_the_right_entry_or_none_and_fills_again(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "cache.sqlite"
    entries = {hash_of(n): rng.bytes(200) for n in range(100)}
    with open_cache(tmp_path) as cache:
        cache.put(entries)
    whole, lost = path.read_bytes(), 0
    places = [*range(0, 110, 3), *range(3950, 4096, 7), *rng.integers(len(whole), size=40)]
    for content in (b"junk", whole[:5000], *(flipped(whole, place) for place in places)):
        path.write_bytes(content)
        with open_cache(tmp_path) as cache:
            found = cache.get(entries)
            assert found.items() <= entries.items()
            lost += len(found) < len(entries)
            cache.put(entries)
            assert cache.get(entries) == entries
    assert lost > 30


@pytest.fixture
def account(tmp_path):
    synthetic = {"start": "2022-03-01", "end": "2022-05-31"}
    config = plain_config(synthetic=synthetic, strategies={"hedge": {"holding": "H00300"}})
    paper_init(tmp_path / "account", config, start="2022-04-06")
    paper_step(tmp_path / "account", "2022-04-08", jobs=1)
    return tmp_path / "account"


def test_a_flipped_bit_in_a_journal_is_found_and_a_backup_opens(account, tmp_path):
    path = account / "journal.sqlite"
    backup = shutil.copy(path, tmp_path)
    paper_step(account, "2022-04-11", jobs=1)
    whole = path.read_bytes()
    for place in np.random.default_rng(0).integers(100, len(whole), 20):
        path.write_bytes(flipped(whole, place))
        with pytest.raises(InputError, match="is damaged"):
            paper_step(account, "2022-04-12", jobs=1)
    shutil.copy(backup, path)
    assert str(paper_status(account).sheet.date) == "2022-04-08"


@pytest.mark.parametrize("text", [b"SQLite", b"CREATE", b"[account]", b'"dtype"', b'{"orders"'])
def test_a_journal_with_no_checksum_is_read_through(account, text):
    (account / "journal.check").unlink()
    path = account / "journal.sqlite"
    path.write_bytes(path.read_bytes().replace(text, flipped(text, 0)))
    for _ in range(2):
        with pytest.raises(InputError, match=r"damaged.*backup"):
            paper_step(account, "2022-04-11", jobs=1)


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import time; from functools import partial\n"
        "from basisline.engine.compute.parallel import in_parallel\n"
        "for _ in in_parallel([partial(time.sleep, s) for s in (0, 600, 600)], 2):\n"
        "    print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.kill()

    def running():
        with suppress(psutil.NoSuchProcess):
            return [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE]
        return running()

    for _ in range(150):
        psutil.wait_procs(running(), timeout=0.2)
    left = running()
    for child in left:
        child.kill()
    assert (len(children) >= 2, left) == (True, [])
