"""A real dask scheduler and two workers, all on loopback, each in a folder of its own."""

import json
import shutil
import subprocess
import sys
import time
from collections import Counter
from functools import partial

import cloudpickle
import pytest
from distributed import Client
from experiments import assert_same_until, plain_config, quick_config, quick_tables
from own_code import drift_of, drifting_config
from universes import MARKET as UNIVERSE
from universes import universe_config

from basisline.data import InputError, build_market
from basisline.engine import cluster, run, sweep
from basisline.engine.compute.parallel import Shared, in_parallel

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOCAL = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The scheduler's address, and the workers' processes."""
    processes, listing = [], tmp_path_factory.mktemp("scheduler") / "address.json"

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOCAL]
        processes.append(subprocess.Popen(command, cwd=tmp_path_factory.mktemp("dask"), **QUIET))

    try:
        start("scheduler", "--port=0", f"--scheduler-file={listing}")
        for _ in range(600):
            if listing.is_file() and listing.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(listing.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads=1", "--no-nanny")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def market():
    return build_market(quick_tables(end="2022-10-31"))


def test_each_worker_gets_the_data_once(dask, market):
    def where(own):
        import os

        time.sleep(0.05)
        return os.getpid(), id(own.series[next(iter(own.series))])

    # Two stages' views of one market, which share its series.
    views = [market.only(market.series) for _ in range(2)]
    with cluster(dask[0]):
        seen = {
            one for view in views for one in in_parallel([partial(where, Shared(view))] * 20, 1)
        }
    assert Counter(pid for pid, _ in seen) == {worker.pid: 1 for worker in dask[1]}


def test_a_sweep_on_the_cluster_equals_the_local_one(dask, market, tmp_path):
    grid = {"strategies": {"hedge": {"share": [0.2, 0.5, 1]}}}
    config = plain_config(strategies={"hedge": {"holding": "H00300"}}, sweep=grid)
    with cluster(dask[0]):
        remote = sweep(config, market, cache=tmp_path / "remote")
    assert remote.strategy.equity.equals(sweep(config, market, jobs=1).strategy.equity)


def test_a_universe_gives_the_same_and_its_prices_are_sent_once(dask, monkeypatch, tmp_path):
    strategies = {"top-k": {"model": "m", "hold": 5}}
    config = universe_config({"kind": "ridge"}, refit="month", strategies=strategies)
    sent, submit = [], Client.submit

    def noted(client, function, *arguments, **options):
        sent.append(cloudpickle.dumps(function))
        return submit(client, function, *arguments, **options)

    monkeypatch.setattr(Client, "submit", noted)
    with cluster(dask[0]):
        remote = run(config, UNIVERSE, cache=tmp_path / "remote")
    local = run(config, UNIVERSE, jobs=1)
    assert remote.scores.equals(local.scores) and remote.equity.equals(local.equity)
    assert len(remote.fills) > 50 and len(sent) > 6
    for prices in (UNIVERSE.universe()[100], UNIVERSE.spot("600005")[100:103]):
        assert sum(prices.tobytes() in task for task in sent) == 1


def test_a_plug_ins_helpers_travel_with_it_and_an_edit_follows(dask, market, tmp_path):
    """They are removed before the first task is sent, as if the workers had another disk."""
    own, ratios = tmp_path / "own", []

    def remove(step, done, total):
        if (step, done) == ("mine: forecast", 0):
            shutil.rmtree(own)

    for drift in (1.01, 1.02):
        config = drifting_config(own, drift)
        with cluster(dask[0]):
            ratios.append(drift_of(run(config, market, progress=remove)))
    assert ratios == pytest.approx([1.01**2, 1.02**2])


def test_a_worker_with_other_code_is_refused(dask, market, monkeypatch):
    monkeypatch.setattr("basisline.engine.dask_cluster.package_version", lambda: "another")
    with cluster(dask[0]), pytest.raises(InputError, match="another version"):
        run(plain_config(), market)


def test_results_equal_the_local_ones_even_if_a_worker_is_killed_halfway(dask, market, tmp_path):
    address, (victim, _) = dask

    def kill(step, done, total):
        if (step, done) == ("combination: bands", total // 2):
            victim.kill()

    with cluster(address):
        remote = run(quick_config(), market, cache=tmp_path / "remote", progress=kill)
    assert victim.poll() is not None
    assert_same_until(remote, run(quick_config(), market, jobs=1), "2022-10-31")
