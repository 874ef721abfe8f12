"""Results on disk, and the page that shows them."""

import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from kedro.io import DatasetError

from flowfit.datasets.archive import ArchiveDataset
from flowfit.datasets.figures import FiguresDataset
from flowfit.datasets.netcdf import NetCDFDataset
from flowfit.datasets.text import JSONDataset, PageDataset, TableDataset
from flowfit.fields.errors import FlowfitError
from flowfit.fields.results import Verdict, Viscosity
from flowfit.project.run import Run
from flowfit.reports.page import Advice, Picture, Provenance, Section, Table, Widget, render_page
from flowfit.reports.style import colour_limits, draw_field, panels, plain

FIELD = xr.Dataset(
    {"u": ("t", [1.0, np.nan], {"units": "m/s"})}, {"t": ("t", [0, 0.5], {"units": "s"})}
)


@pytest.mark.parametrize("large", [0, 1e6])
def test_a_field_comes_back_as_it_was_with_a_version(tmp_path, monkeypatch, large):
    monkeypatch.setattr("flowfit.datasets.netcdf.LARGE_BYTES", large)
    dataset = NetCDFDataset(tmp_path / "field.nc")
    dataset.save(FIELD)
    xr.testing.assert_identical(dataset.load(), FIELD.assign_attrs(format_version=1))
    assert dataset.preview()["data"][0] == ["u", "(2,)", "m/s"]


def test_json_is_strict(tmp_path):
    dataset = JSONDataset(filepath=tmp_path / "a.json")
    dataset.save({"a": np.float32(0.5), "b": np.array([np.inf, 1])})
    stored = json.loads((tmp_path / "a.json").read_text())
    assert stored == {"a": 0.5, "b": [None, 1], "format_version": 1}


def test_figures_are_saved_whole_or_not_at_all_and_overwrite_nothing(tmp_path):
    dataset = FiguresDataset(filepath=tmp_path / "figures")
    dataset.save({"old.gif": b"GIF"})
    with pytest.raises(DatasetError):
        dataset.save({"first.gif": b"GIF", "second": None})
    assert (list(dataset.load()), len(list(tmp_path.iterdir()))) == (["old"], 1)
    figure, axes = panels()
    axes[0, 0].set_title(plain(r"$\nonsense$"))
    dataset.save({"new": figure, "old.gif": b"GIF, again"})
    assert dataset.load()["new"].startswith(b"\x89PNG")
    assert (dataset.load()["old"], (tmp_path / "figures/old.gif").read_bytes()) == (
        b"GIF, again",
        b"GIF",
    )


def test_text_in_a_table_is_no_formula(tmp_path):
    table = pd.DataFrame({"=1+1": [-1.5], "case": ["@SUM(A1)"], "-x": ["-2e-3"], "µ": [None]})
    TableDataset(filepath=tmp_path / "a.csv").save(table)
    assert (tmp_path / "a.csv").read_text("utf-8") == "'=1+1,case,'-x,µ\n-1.5,'@SUM(A1),-2e-3,\n"


def test_a_page_and_a_verdict_have_previews(tmp_path):
    page, verdict = PageDataset(filepath=tmp_path / "a.html"), ArchiveDataset(tmp_path / "v")
    page.save(render_page("Title", "ν is 3.", [Section("Long", ["text"])], Provenance()))
    verdict.save({"found": Viscosity(Verdict.POOR_FIT, "Why.", math.nan), "x": np.ones((2, 3))})
    assert "ν is 3." in page.preview() and "Long" not in page.preview()
    shown = json.loads(verdict.preview())
    assert (shown["found"]["verdict"], shown["x"]) == ("poor_fit", "array (2, 3)")


FILL = """
import resource, sys, numpy as np, xarray as xr
from flowfit.datasets.netcdf import NetCDFDataset
from flowfit.project.failures import explain
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
try:
    NetCDFDataset(sys.argv[1]).save(xr.Dataset({"u": ("x", np.ones(100_000))}))
except Exception as error:
    print(explain(error))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It limits the size of files with setrlimit.")
def test_a_write_that_runs_out_of_room_leaves_nothing(tmp_path):
    command = [sys.executable, "-c", FILL, str(tmp_path / "field.nc")]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "is full" in done.stdout
    assert "Traceback" not in done.stderr
    assert not any(tmp_path.iterdir())


def test_work_too_large_for_the_disk_is_refused(tmp_path):
    Run(scratch=tmp_path).state_cost(hours=1, gigabytes=0)
    with pytest.raises(FlowfitError, match="1,000,000,000 GB"):
        Run(scratch=tmp_path).state_cost(hours=1, gigabytes=1e9)


def test_all_text_in_a_page_stays_text():
    text = '"><script>x</script>'
    blocks = [text, Picture(b"", text), Table([text], [[text]], text), Advice(text)]
    provenance = Provenance({text: text}, {"study": text})
    page = render_page(text, text, [Section(text, blocks)], provenance, {text: text})
    assert "<script" not in page
    assert '"><script' not in page
    assert "&lt;script&gt;" in page


def test_a_number_in_a_page_parses_when_copied():
    page = render_page(
        "t", "ν = 1.005e−06", [Section("s", [Table(["a − b"], [["−.5"]])])], Provenance()
    )
    assert ('"number">1.005e-06<' in page, "<td>-.5<" in page, "a − b" in page) == (
        True,
        True,
        True,
    )


def test_a_page_allows_each_of_its_scripts_once():
    page = render_page("t", "a", [Section("s", [Widget("<b>", "go()")] * 2)], Provenance())
    assert (page.count("<script>go()</script>"), page.count("sha256-"), page.count("<b>")) == (
        1,
        1,
        2,
    )


def test_a_page_lists_the_settings_that_made_it():
    top = {"source": "a", "seed": 0, "dt": 0.1, "density": None, "planar": False, "columns": {}}
    run = Run(settings=top | {"use_pressure": False, "piv.clahe": False, "pinn.steps": 5})
    listed = run.provenance(without=["pinn"]).settings
    assert list(listed) == ["seed", "dt", "use_pressure", "piv.clahe"]


@pytest.mark.parametrize(("limits", "ends"), [((0, 3), "neither"), ((0, 2), "max"), (None, "both")])
def test_a_colour_bar_shows_that_values_lie_beyond_it(limits, ends):
    field = xr.DataArray([[0, 1], [np.nan, 3]], {"y": [0, 1], "x": [0, 1]})
    assert draw_field(panels()[1][0, 0], field, "u", limits=limits).colorbar.extend == ends


def test_a_signed_scale_is_centred():
    low, high = colour_limits(np.array([-1.0, np.nan, 3.0]), signed=True)
    assert low == -high == pytest.approx(-3, rel=0.01)
