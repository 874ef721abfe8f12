"""The pipeline `piv`, through the command."""

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray as xr
from scipy import io

from benchmarks.prescribed import Linear
from flowfit.fields.recording import Recording
from flowfit.formats.images.recording import open_recording
from flowfit.formats.listing import list_source
from flowfit.piv.measure import measure_velocity
from flowfit.piv.statistics import mean_flow
from flowfit.reports.piv.figures import piv_figures
from flowfit.reports.piv.page import summarise


@pytest.fixture
def folder(tmp_path, flow, render):
    """Two-page, compressed, 12 bits in 16, with glare that would wrap in 8."""
    folder = tmp_path / "tank"
    folder.mkdir()
    for index, pair in enumerate(render(flow, 3, shape=(128, 160)).reshape(3, 2, 128, 160)):
        tifffile.imwrite(folder / f"shot{index}.tif", pair, compression="lzw")
    return folder


def result(outcome, study="tank"):
    return xr.load_dataset(outcome.data / "03_primary" / study / "velocity.nc", engine="h5netcdf")


def test_files_to_vectors_table_and_page(flowfit, folder, flow, tmp_path):
    mask = np.zeros((128, 160, 3), np.uint8)
    mask[:40, :40] = 255
    iio.imwrite(tmp_path / "mask.png", mask)
    settings = f"dt=2 ms,pixel_size=1 mm,piv.mask={tmp_path / 'mask.png'},piv.max_pairs=2"
    outcome = flowfit("--pipeline=piv", f"--params=source={folder},{settings}")
    velocity = result(outcome)
    assert velocity.sizes["t"] == 2
    assert velocity["u"][:, -1, 0].isnull().all()

    reports = outcome.data / "08_reporting" / "tank"
    table = pd.read_csv(reports / "mean_velocity.csv").dropna()
    assert list(table) == ["x [m]", "y [m]", "u [m/s]", "v [m/s]"]
    x, y, *measured = table.to_numpy().T
    assert measured == pytest.approx(np.array(flow.velocity(0, 1e3 * x, 1e3 * y)) / 2, abs=0.04)
    page = (reports / "piv.html").read_text(encoding="utf-8")
    assert "2 pairs gave 9 × 7 vectors" in page
    assert page.count("data:image/png") >= 6


def test_figures_and_answer_are_in_the_units_of_the_view(render):
    frames = render(Linear(4, 0, shear=0.01), shape=(96, 128))
    velocity = measure_velocity(Recording(frames, "pairs", dt=1e-3, pixel_size=1e-7))
    figures = piv_figures(frames[0], velocity, mean_flow(velocity))
    image = figures["vectors"].axes[0]
    assert image.get_xlabel() == "x [µm]"
    assert image.get_xlim() == pytest.approx((-0.05, 12.75))
    assert figures["mean"].axes[0].get_xlim() == figures["mean"].axes[1].get_xlim()
    u = figures["mean"].axes[2].collections[0]
    assert u.colorbar.ax.get_ylabel() == "µm/s"
    assert u.get_array().data == pytest.approx(1e6 * velocity["u"][0].values, rel=1e-5)
    assert u.norm.vmin > 300
    speed = 1e6 * float(np.hypot(velocity["u"], velocity["v"]).mean())
    assert f"a mean speed of {speed:.0f} µm/s" in summarise(velocity).sentence


def test_frames_without_a_vector_still_get_their_page(flowfit, tmp_path):
    tifffile.imwrite(tmp_path / "tank.tif", np.zeros((2, 40, 40), np.uint8))
    outcome = flowfit("--pipeline=piv", f"--params=source={tmp_path / 'tank.tif'}")
    assert result(outcome)["u"].isnull().all()
    assert "0.0% of them valid" in outcome.output


def test_a_viscosity_asks_for_the_calibration_before_any_correlation(flowfit, folder):
    outcome = flowfit("--pipeline=piv_viscosity", f"--params=source={folder},dt=2 ms", check=False)
    assert outcome.exit_code != 0
    assert "needs pixel_size" in outcome.output
    assert not list(outcome.data.rglob("piv*.safetensors"))


def test_the_built_in_example_has_its_own_calibration(flowfit):
    velocity = result(flowfit("--pipeline=piv", "--params=piv.max_pairs=1"), "demo")
    assert velocity["u"].attrs["units"] == "m/s"
    assert velocity["u"].notnull().mean() > 0.99


def test_the_jet_agrees_with_pivlab(shared_data, measure):
    opened = open_recording(list_source(shared_data / "piv" / "jet"))
    ours = measure(opened.frames, opened.sequencing, max_pairs=1).isel(t=0)
    pivlab = io.loadmat(shared_data / "piv" / "jet" / "pivlab_result.mat")
    x, y, u, v = (pivlab[name][0, 0].astype(float) for name in ("x", "y", "u_filt", "v_filt"))
    ours = ours.interp(x=x[0] - 1, y=len(opened.frames[0]) - y[:, 0])
    assert ours["u"].notnull().mean() > 0.85
    assert np.nanmedian(np.hypot(ours["u"] - u, ours["v"] + v)) < 0.15


def test_the_public_sub_pixel_shifts_are_read(shared_data, measure):
    opened = open_recording(list_source(shared_data / "piv" / "subpixel_shift"))
    mean = measure(opened.frames, opened.sequencing).mean(["x", "y"])
    shifts = np.arange(96, 129, 4) / 32
    assert mean["u"].values == pytest.approx(shifts, abs=0.03)
    assert mean["v"].values == pytest.approx(-shifts, abs=0.03)
