import multiprocessing
import os
import time
from functools import partial

import psutil
import pytest

from basisline.engine.compute.parallel import in_parallel


def test_a_worker_that_grows_is_not_replaced():
    """This rests on a private name of joblib's, so joblib is pinned."""

    def grow():
        from joblib.externals.loky import process_executor

        # Any size now looks like a leak, as the import of torch does.
        assert process_executor._USE_PSUTIL and process_executor._MAX_MEMORY_LEAK_SIZE
        process_executor._MAX_MEMORY_LEAK_SIZE = -(10**12)
        time.sleep(0.4)
        return os.getpid()

    assert len(set(in_parallel([partial(grow)] * 12, jobs=2))) <= 2


def numbered(count, seconds):
    def where(number):
        time.sleep(seconds)
        return number, os.getpid()

    return [partial(where, number) for number in range(count)]


def test_each_call_runs_once_on_a_worker():
    done = list(in_parallel(numbered(30, 0), 2))
    assert sorted(number for number, _ in done) == list(range(30))
    assert os.getpid() not in dict(done).values()


def test_a_failure_ends_the_other_calls_and_the_next_job_runs():
    started = time.perf_counter()
    with pytest.raises(ValueError, match="invalid literal"):
        list(in_parallel([partial(time.sleep, 600), partial(int, "x")], 2))
    assert time.perf_counter() - started < 300
    found = dict(in_parallel(numbered(2, 0), 2))
    psutil.Process(found[0]).kill()
    while multiprocessing.active_children():
        time.sleep(0.05)
    assert dict(in_parallel(numbered(4, 0), 2)).keys() == {0, 1, 2, 3}
