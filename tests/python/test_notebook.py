"""The example notebook and the manual's Python, run as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat

REPO = Path(__file__).resolve().parents[2]


def test_the_notebook_runs_a_sweep_plots_it_and_shows_the_report(tmp_path):
    notebook = nbformat.read(REPO / "examples/sweep.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    _, run, plot, report = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    assert [output.data["text/plain"] for output in run] == ["completed · root falsified (pinned)", "'falsified'"]
    assert "image/png" in plot[-1].data
    assert "The hypothesis is falsified" in report[0].data["text/html"]


def test_the_manuals_examples_print_what_it_shows(tmp_path):
    page = (REPO / "docs/python.md").read_text()
    code, shown = (re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ["python", "console"])
    printed = subprocess.check_output([sys.executable, "-c", "\n".join(code)], cwd=tmp_path, text=True)
    assert len(shown) == 4 and printed == "".join(shown)
