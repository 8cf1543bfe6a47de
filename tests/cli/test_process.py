"""The command as a process: what it loads, and how it ends."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

CONFIG = """
spot = "000300"
product = "IF"
horizons = [1]
forecast_from = 2022-01-04
synthetic = { start = 2020-01-01, end = 2022-06-30 }
strategies.hedge.holding = "H00300"
"""
# A shell's background job inherits SIGINT as ignored.
MAIN = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from basisline.cli import main
main()
"""
SLEEPER = """
import time
from basisline.models import Forecaster
class Sleeper(Forecaster):
    def fit(self, history, seed):
        open("fitting", "w").close()
        time.sleep(600)
    def predict(self, state, history): ...
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no process groups")
@pytest.mark.parametrize(("moment", "delay"), [("starting", 0), ("starting", 0.1), ("fitting", 0)])
def test_ctrl_c_ends_the_workers_with_no_traceback(tmp_path, moment, delay):
    (tmp_path / "sleeper.py").write_text(SLEEPER)
    (tmp_path / "c.toml").write_text(CONFIG + 'models.mine.kind = "sleeper.py:Sleeper"')
    words = [sys.executable, "-c", MAIN, "run", "c.toml", "--jobs=2"]
    with subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, process_group=0) as command:

        def has_come():
            if moment == "fitting":
                return (tmp_path / "fitting").exists()
            children = psutil.Process(command.pid).children()
            return any("LokyProcess" in " ".join(child.cmdline()) for child in children)

        try:
            deadline = time.monotonic() + 120
            while not has_come():
                assert command.poll() is None and time.monotonic() < deadline
                time.sleep(0.005)
            time.sleep(delay)
            os.killpg(command.pid, signal.SIGINT)
            errors = command.communicate(timeout=60)[1].decode()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
    assert (command.returncode, "Traceback" in errors) == (130, False), errors


def test_a_run_that_names_no_lightgbm_never_loads_it(tmp_path):
    """On a Mac it does not load without libomp."""
    (tmp_path / "lightgbm.py").write_text("raise SystemExit(99)")
    models = 'models.line = { kind = "regressor", regressor = "sklearn.linear_model:Ridge" }'
    (tmp_path / "c.toml").write_text(CONFIG + models)
    words = [sys.executable, "-m", "basisline.cli", "run", "c.toml", "--jobs=1"]
    assert subprocess.run(words, cwd=tmp_path, capture_output=True).returncode == 0
