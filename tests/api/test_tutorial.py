"""The tutorial and the manual's page on Python, from a copy outside the repository."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from typer.testing import CliRunner

from basisline.cli.app import app
from basisline.engine.inputs import default_config

ROOT = Path(__file__).parents[2]
SMALL = {"forecast_from": "2018-11-01", "window_days": 250, "models.combination.trials": 1}
SMALL |= {"models.sf-transformer.steps": 0, "refit": "month"}


def test_the_notebook_goes_from_a_dataframe_to_tomorrows_signal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, ["init", "examples"]).exit_code == 0
    copied, kept = ({file.name for file in at.glob("examples/[!_]*")} for at in (tmp_path, ROOT))
    assert copied == kept
    notebook = nbformat.read("examples/tutorial.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600).execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    shown = {cell.source.splitlines()[-1]: cell.outputs[-1].data for cell in cells}
    assert "image/svg+xml" in shown["result.plot()"] and "hold" in shown["result"]["text/html"]
    assert "2019-01-02" in shown["result.signals()"]["text/html"]
    assert len(nbformat.writes(notebook)) < 1_000_000
    assert Path("runs/tutorial/report.html").is_file()


def test_the_page_on_python_runs_from_top_to_bottom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    read = default_config.read_config
    monkeypatch.setattr(default_config, "read_config", lambda name, _: read(name, SMALL))
    page, names = (ROOT / "docs/python.md").read_text("utf-8"), {}
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", page)
    assert blocks[0] == (ROOT / "examples/quick_start.py").read_text("utf-8")
    for block in blocks:
        exec(block, names)
    assert Path("runs/spx/report.html").is_file() and Path("runs/hedge/report.html").is_file()
    assert names["model"].predict(names["prices"]).horizon.tolist() == [1, 5]
