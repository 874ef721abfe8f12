"""Other programs' own files, against the figures that their publishers' notes give."""

import numpy as np
import pytest
from flow_files import read

from flowfit.fields.errors import FlowfitError
from flowfit.formats.images.recording import open_recording
from flowfit.formats.listing import list_source
from flowfit.formats.readers import read_exports
from flowfit.formats.settings import Units
from flowfit.formats.sweeps.conditions import read_conditions

PER_FRAME = {"dt": 1, "pixel_size": 1}


@pytest.mark.parametrize("a", [2, 8, 32])
def test_comsol_cavity(a, shared_data):
    samples = read(shared_data / f"cfd/comsol_cavity/lid_driven_a{a}.dat", density=1)
    x, y, u, p = (samples[name].values.reshape(101, 101) for name in "xyup")
    assert (x == x[0]).all() and (y[:, 0] == y.T).all() and p[0, 0] == 0
    np.testing.assert_allclose(u[-1], a * x[-1] * (1 - x[-1]), atol=4e-4 * a / 4)


def test_comsol_unstructured(shared_data):
    samples = read(shared_data / "cfd/comsol_unstructured", density=1)
    inlet = samples.isel(point=samples["x"].values == 0)
    assert samples.sizes["point"] == 11_980
    np.testing.assert_allclose(inlet["u"], inlet["y"] * (8 - inlet["y"]) / 16, atol=1e-3)


@pytest.mark.parametrize(("name", "times"), [("sample", 200), ("test", 1)])
def test_cylinder_wake(name, times, shared_data):
    samples = read(shared_data / f"cfd/cylinder_wake/NSexternel_{name}.csv", density=1)
    assert samples.sizes["point"] == 5000 and "p" in samples
    assert len(np.unique(samples.get("t", 0))) == times
    assert [samples["x"].min(), samples["x"].max(), samples["y"].min()] == [1, 8, -2]


def test_openfoam_cavity(shared_data):
    pytest.importorskip("pyvista")
    samples = read(shared_data / "cfd/openfoam_cavity", density=1000)
    assert set(samples) == set("txyuvp") and np.unique(samples["t"]).tolist() == [
        0.5,
        1,
        1.5,
        2,
        2.5,
    ]
    np.testing.assert_allclose(np.unique(samples["x"]), 0.0025 + 0.005 * np.arange(20), rtol=1e-6)
    assert np.ptp(samples["u"].values.reshape(5, 400), axis=0).max() < 2.1e-6
    assert 4 < samples["p"].max() < 5  # Kinematic: about ν U / h in the lid's corner.


def test_exports_without_a_flow(shared_data):
    burgers = read_exports(shared_data / "cfd/comsol_time_dependent/burgers1d.dat")
    x, u, _ = (column.values for column in burgers[0].columns)
    np.testing.assert_allclose(u, -np.sin(np.pi * x), atol=1e-4)
    np.testing.assert_allclose([e.columns[-1].values[0] for e in burgers], np.linspace(0, 1, 11))

    timed = read_exports(shared_data / "cfd/comsol_csv/pressure_acceleration_parametric_time.csv")
    assert len(timed) == 11 * 3 * 4 and {export.rows for export in timed} == {46}
    assert [column.unit for column in timed[0].columns] == ["m", "m", "m", "Pa", "m/s^2", ""]

    harmonic = read_exports(shared_data / "cfd/comsol_csv/pressure_parametric_specific.csv")
    assert len(harmonic) == harmonic[0].rows == 8
    assert "is not a plain number" in harmonic[0].columns[3].fault

    (tecplot,) = read_exports(shared_data / "cfd/tecplot_ascii/tecplot_ascii.dat")
    speed = tecplot.columns[3].values
    assert (tecplot.rows, speed.min(), speed.max()) == pytest.approx((180, 0, 1.1))

    with pytest.raises(FlowfitError, match="no velocity columns"):
        read(shared_data / "cfd/comsol_csv/pressure_parametric_specific.csv")

    ghia = read_conditions(shared_data / "cfd/tables/ghia_1982_u.csv")
    assert ghia.shape == (17, 4)


@pytest.mark.parametrize(
    ("name", "settings", "points", "y_sign"),
    [
        ("Run000001*", {}, 3616, -1),
        ("day2a*", {"pixel_size": 1}, 1500, 1),
        ("B00001.txt", {}, 4096 - 2530, 1),
        ("interTest.txt", {"units": Units("mm", velocity="mm/s")}, 1280 - 715, 1),
        ("exp1_001_b.txt", PER_FRAME, 660, -1),
    ],
)
def test_vector_files(name, settings, points, y_sign, shared_data):
    samples = read(shared_data / "piv/vectors" / name, **settings)
    assert samples.sizes["point"] == points and np.sign(samples["y"].max()) == y_sign


def test_vectors_that_openpiv_scaled_are_not_scaled_again(shared_data):
    with pytest.raises(FlowfitError, match=r"scaled already.*units\.length"):
        read(shared_data / "piv/vectors/interTest.txt", dt=5e-3, pixel_size=1e-3 / 17)


def test_pivlab_workspace(shared_data):
    samples = read(shared_data / "piv/jet", **PER_FRAME)
    replaced = 64 * 86 - np.unique(samples["t"], return_counts=True)[1]
    assert (replaced.min(), replaced.max(), len(replaced)) == (141, 183, 4)
    assert (samples["x"].max(), samples["y"].min()) == (1377, -1025)


@pytest.mark.parametrize(
    ("source", "sequencing", "pairs", "shape", "peak"),
    [
        ("jet", None, 4, (1040, 1392), 255),
        ("karman", "consecutive", 3, (765, 1024), 255),
        ("subpixel_shift", None, 9, (256, 256), 255),
        ("micro/Y4*", None, 1, (284, 256), 255),
        ("micro/bacteria*", None, 1, (390, 334), 706),
    ],
)
def test_recordings(source, sequencing, pairs, shape, peak, shared_data):
    recording = open_recording(list_source(shared_data / "piv" / source), sequencing)
    assert (len(recording.starts), recording.frames[-1].shape) == (pairs, shape)
    assert recording.frames[-1].max() == pytest.approx(peak)


@pytest.mark.parametrize("folder", ["cfd/comsol_cavity", "cfd/cylinder_wake", "piv/vectors"])
def test_unrelated_files_in_one_folder(folder, shared_data):
    with pytest.raises(FlowfitError, match=r"Name one|Choose one"):
        read(shared_data / folder, density=1)
