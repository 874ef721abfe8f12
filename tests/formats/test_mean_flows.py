"""Reynolds stresses reach the samples in SI, and a flow on a grid comes back on it."""

import flow_files as files
import numpy as np
import pytest
import xarray as xr
from flow_files import DENSITY, DT, PIXEL, REJECTED, TIMES, U, V, X, Y, lines, read, write

from flowfit.fields.errors import FlowfitError
from flowfit.formats.listing import list_source
from flowfit.formats.samples import read_gridded, read_samples
from flowfit.formats.settings import ReadSettings

UU, UV, VV = X + 0.01, X - Y, Y + 0.02


def assert_stresses(samples, sign=1):
    order = np.argsort(samples["u"].values)
    for name, values in {"uu": UU, "uv": sign * UV, "vv": VV}.items():
        expected = values.ravel()[np.argsort(U.ravel())]
        np.testing.assert_allclose(samples[name][order], expected, rtol=1e-6, atol=1e-12)
    assert samples["uv"].units == "m^2/s^2" and samples.attrs["turbulent_mean"]
    assert "turbulence" in samples.attrs["not_laminar_planar"]


@pytest.mark.parametrize(
    "header",
    [
        "x;y;u;v;uu;uv;vv",
        "x;y;U;V;<u'u'>;<u'v'>;<v'v'>",
        "x;z;u;w;uu_mean;uw_mean;ww_mean",
        "x;y;u;v;" + ";".join(f"Reynolds stress R{ij} [(m/s)^2]" for ij in ("xx", "xy", "yy")),
        "x;y;u;v;uu-reynolds-stress;uv-reynolds-stress;vv-reynolds-stress",
        "x;y;UMean:0;UMean:1;UPrime2Mean:0;UPrime2Mean:3;UPrime2Mean:1",
        "x;y;u;v;u_rms;uv;v_rms",
        "x;y;U[m/s];V[m/s];Std dev (U)[m/s];Covar (U,V)[(m/s)²];Std dev (V)[m/s]",
        "x;y;mean-x-velocity;mean-y-velocity;rmse-x-velocity;resolved-uv-stress;rmse-y-velocity",
    ],
)
def test_stresses_by_their_programs_names(header, tmp_path):
    power = 0.5 if "rms" in header or "Std" in header else 1
    rows = lines(X, Y, U, V, UU**power, UV, VV**power, separator=";")
    assert_stresses(read(write(tmp_path / "a.csv", header, *rows)))


def test_stresses_follow_the_units_and_the_direction_of_y(tmp_path):
    header = "x [px],y [px],u [px/frame],v [px/frame],A,uv [px^2/frame^2],vv"
    per = DT / PIXEL
    rows = lines(X / PIXEL, Y / PIXEL, U * per, V * per, UU * per**2, UV * per**2, VV * per**2)
    path = write(tmp_path / "a.csv", header, *rows)
    assert_stresses(read(path, dt=DT, pixel_size=PIXEL, columns={"uu": "A"}), sign=-1)


def test_bare_fluctuations_have_the_velocity_s_unit_and_pascals_are_refused(tmp_path):
    rows = lines(X, Y, 1e3 * U, 1e3 * V, 1e3 * UU**0.5, 1e6 * UV, 1e6 * VV)
    header = "x [m],y [m],u [mm/s],v [mm/s],u_rms,uv{},vv"
    assert_stresses(read(write(tmp_path / "a.csv", header.format(""), *rows)))
    with pytest.raises(FlowfitError, match="uv in Pa, where programs differ in its sign"):
        read(write(tmp_path / "a.csv", header.format(" [Pa]"), *rows))


def test_stresses_turn_with_a_plane(tmp_path):
    rows = lines(X, 0, Y, U, 0, V, UU, 7, VV, UV, 7)
    assert_stresses(read(write(tmp_path / "a.csv", "x,y,z,u,v,w,uu,vv,ww,uw,uv", *rows)))


def test_a_solver_s_stresses_belong_to_its_mean_and_not_to_its_instant(tmp_path):
    header = "x,y,U:0,U:1,p,UMean:0,UMean:1,pMean,UPrime2Mean:0,UPrime2Mean:3,UPrime2Mean:1"
    path = write(tmp_path / "a.csv", header, *lines(X, Y, 1, 2, 3, U, V, 4, UU, UV, VV))
    instant, mean = read(path, density=1), read(path, density=1, columns={"u": "UMean:0"})
    assert set(instant) == set("xyuvp") and (instant["p"] == 3).all() and (mean["p"] == 4).all()
    np.testing.assert_allclose(mean["v"], V.ravel())
    assert_stresses(mean)


def test_a_solver_s_running_mean_is_read_at_its_last_time(tmp_path):
    for t in (1, 2):
        rows = lines(X, Y, U * t / 2, V, UU, UV, VV, t)
        write(tmp_path / f"a{t}.csv", "Points:0,Points:1,UMean:0,UMean:1,uu,uv,vv,Time", *rows)
    samples = read(tmp_path)
    files.assert_flow(samples)
    assert "t" not in samples


def series(folder):
    for number, t in zip((1, 2, 3), TIMES[::-1], strict=True):
        files.dantec(folder, name=f"Export.{number}.csv", t=t)
    return folder


@pytest.mark.parametrize(
    "writer",
    [files.table, files.comsol, files.hdf5, files.netcdf, files.vtk_series, files.openfoam, series],
)
def test_a_flow_on_its_grid_is_the_same_flow(writer, tmp_path):
    source, settings = list_source(writer(tmp_path)), ReadSettings(density=DENSITY)
    gridded, samples = read_gridded(source, settings), read_samples(source, settings)
    assert gridded["u"].dims == ("t", "y", "x") and gridded["u"].dtype == np.float32
    assert gridded.attrs.keys() == samples.attrs.keys()
    rows = gridded.to_dataframe().dropna().reset_index()
    for name in samples:
        np.testing.assert_allclose(rows[name], samples[name], rtol=1e-6)
    assert gridded["u"].isnull().sum() == 3 * REJECTED.sum() * (writer is series)


def test_scattered_rows_stay_samples(tmp_path):
    path = write(tmp_path / "a.csv", "x,y,u,v", *lines(*np.random.default_rng(0).random((4, 50))))
    xr.testing.assert_allclose(read_gridded([path]), read_samples([path]))
