"""The tutorial notebook, from a copy outside the repository."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient
from typer.testing import CliRunner

from basisline.cli.app import app

ROOT = Path(__file__).parents[2]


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
