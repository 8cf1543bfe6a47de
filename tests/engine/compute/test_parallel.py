import os
import time
from functools import partial

import psutil
import pytest

from basisline.engine.compute.parallel import in_parallel
from basisline.engine.compute.workers import workers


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


def test_this_process_shares_our_own_calls_with_one_worker_fewer_and_never_a_users():
    workers.kill()
    # Were this process to help, it would do all of these before a worker had started.
    assert os.getpid() not in dict(in_parallel(numbered(4, 0), 2)).values()
    workers.greet(0)[1].result()
    ours = list(in_parallel(numbered(30, 0.03), 2, all_ours=True))
    assert sorted(number for number, _ in ours) == list(range(30))
    assert len(places := {place for _, place in ours}) == 2 and os.getpid() in places


@pytest.mark.parametrize("jobs", [2, 16])
def test_quick_work_of_ours_starts_no_worker(jobs):
    workers.kill()
    assert len(list(in_parallel(numbered(20, 0), jobs, all_ours=True))) == 20
    time.sleep(0.2)
    assert not workers.has_started(0)


def test_a_failure_ends_the_other_calls_and_the_next_job_runs():
    started = time.perf_counter()
    with pytest.raises(ValueError, match="invalid literal"):
        list(in_parallel([partial(time.sleep, 600), partial(int, "x")], 2))
    assert time.perf_counter() - started < 300
    found = dict(in_parallel(numbered(2, 0), 2))
    (idle := psutil.Process(found[0])).kill()
    idle.wait(30)
    assert dict(in_parallel(numbered(4, 0), 2)).keys() == {0, 1, 2, 3}
