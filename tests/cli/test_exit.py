import subprocess
import sys

LOGGING = """
import numpy as np
from basisline.models import Forecaster

log = open("own.log", "w")

class Model(Forecaster):
    def fit(self, history, seed):
        log.write("fitted ")
        return {}

    def predict(self, state, history):
        return np.ones(1)
"""
CONFIG = """
spot = "000300"
horizons = [1]
forecast_from = 2022-01-04
refit = "quarter"
[synthetic]
start = 2021-01-04
end = 2022-04-08
[models.mine]
kind = "own.py:Model"
"""


def test_a_file_that_a_plug_in_leaves_open_is_written_out(tmp_path):
    (tmp_path / "own.py").write_text(LOGGING)
    (tmp_path / "c.toml").write_text(CONFIG)
    command = ["-m", "basisline.cli", "forecast", "c.toml", "--jobs=1", "--cache=cache"]
    subprocess.run([sys.executable, *command], cwd=tmp_path, check=True)
    assert (tmp_path / "own.log").read_text() == "fitted " * 2
