"""Each program's file gives the same flow, and says what is wrong with it when it is damaged."""

import sys
from functools import partial

import flow_files as files
import h5py
import numpy as np
import pytest
import scipy.io
import xarray as xr
from flow_files import (
    DENSITY,
    DT,
    PIXEL,
    REJECTED,
    TIMES,
    U,
    V,
    X,
    Y,
    assert_flow,
    lines,
    read,
    write,
)

from flowfit.fields.errors import FlowfitError
from flowfit.formats.settings import ReadSettings, Units
from flowfit.formats.velocity import velocity_samples

ALL, VALID, SERIES = X.size, np.sum(~REJECTED), X.size * len(TIMES)
CFD, PIXELS = {"density": DENSITY}, {"dt": DT, "pixel_size": PIXEL}

FORMATS = {
    "table": (files.table, CFD, ALL),
    "fluent": (files.fluent, CFD, ALL),
    "paraview": (files.paraview, CFD, ALL),
    "cfd post": (files.cfd_post, CFD, ALL),
    "comsol text": (files.comsol, CFD, SERIES),
    "comsol long labels": (partial(files.comsol, cases=[", Uin=0.5 m/s, T_wall=300"]), CFD, SERIES),
    "comsol csv": (partial(files.comsol, separator=",", cases=[", A=1, f=2"]), CFD, SERIES),
    "pivlab": (files.pivlab, {}, VALID),
    "pivlab with blanks": (partial(files.pivlab, separator=" ", title=False), {}, VALID),
    "pivlab without names": (partial(files.pivlab, separator="\t", names=False), {}, VALID),
    "pivlab with blanks and a title": (partial(files.pivlab, separator=" "), {}, VALID),
    "pivlab tecplot": (files.pivlab_tecplot, {}, VALID),
    "pivlab tecplot in pixels": (partial(files.pivlab_tecplot, xy=1, uv=1), PIXELS, VALID),
    "pivlab vtk": (files.pivlab_vtk, {}, VALID),
    "openpiv for matlab": (files.openpiv_matlab, PIXELS, ALL),
    "davis csv": (files.davis_csv, {}, VALID),
    "davis csv with commas": (partial(files.davis_csv, separator=","), {}, VALID),
    "davis tecplot": (files.davis_tecplot, {}, VALID),
    "dantec tecplot": (files.dantec_tecplot, {}, VALID),
    "comsol time by name": (partial(files.comsol, time="1: Time={} s, U0=1"), CFD, SERIES),
    "pivlab mat": (files.pivlab_mat, PIXELS, VALID),
    "openpiv": (files.openpiv, PIXELS, VALID),
    "headerless": (files.headerless, PIXELS, ALL),
    "davis 8": (files.davis_8, {}, VALID),
    "davis 8 in pixels": (files.davis_8_pixels, PIXELS, VALID),
    "davis 10": (files.davis_10, {}, VALID),
    "insight": (files.insight, {}, VALID),
    "dantec": (files.dantec, {}, VALID),
    "dantec with tabs": (partial(files.dantec, separator="\t"), {}, VALID),
    "tecplot points": (files.tecplot_points, CFD, SERIES),
    "tecplot blocks": (files.tecplot_blocks, CFD, SERIES),
    "hdf5": (files.hdf5, CFD, SERIES),
    "hdf5 steps": (files.hdf5_steps, CFD, SERIES),
    "netcdf 4": (files.netcdf, CFD, SERIES),
    "netcdf 3": (partial(files.netcdf, engine="scipy"), CFD, SERIES),
    "mat": (files.mat, CFD, SERIES),
    "mat points": (files.mat_points, CFD, SERIES),
    "mat 7.3": (files.mat_73, CFD, SERIES),
    "vtu": (files.vtk, CFD, ALL),
    "vtk": (partial(files.vtk, name="flow.vtk"), CFD, ALL),
    "vtk text": (partial(files.vtk, name="flow.vtk", binary=False), CFD, ALL),
    "pvd": (files.vtk_series, CFD, SERIES),
    "openfoam": (files.openfoam, CFD, SERIES),
    "openfoam in pseudo-time": (partial(files.openfoam, scheme="localEuler"), CFD, ALL),
    "openfoam steady": (partial(files.openfoam, scheme="steadyState"), CFD, ALL),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_flow_and_leaves_its_folder_alone(name, tmp_path):
    writer, settings, points = FORMATS[name]
    path = writer(tmp_path)
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    samples = read(path, **settings)
    assert_flow(samples, points, pressure=settings is CFD)
    assert ("t" in samples) == (points == SERIES)
    assert "not_laminar_planar" not in samples.attrs
    assert ("unknown_window" in samples.attrs) == (settings is not CFD)
    assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("share", [0, 0.63, 0.9])
@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_or_cut_off_file_is_named(name, share, tmp_path):
    writer, settings, _ = FORMATS[name]
    source = path = writer(tmp_path)
    if source.is_dir():
        path = source / ("s1.vtu" if name == "pvd" else "0.75/U")
    content = path.read_bytes()
    kept = content[: int(share * len(content))]
    if b"\0" not in content and b"\n" in kept:  # A cut between rows need not show in a table.
        kept = content[: kept.rindex(b"\n") + 12]
    path.write_bytes(kept)
    with pytest.raises(FlowfitError, match=r"all\.pvd" if name == "pvd" else source.name):
        read(source, **settings)


@pytest.mark.parametrize("writer", [files.comsol, files.davis_8, files.insight, files.dantec])
def test_missing_rows_show_where_the_header_counts_them(writer, tmp_path):
    path = writer(tmp_path)
    write(path, *path.read_text().splitlines()[:-2])
    with pytest.raises(FlowfitError, match=r"cut off: .* holds (28 of 30 rows|140 of 150)"):
        read(path, **CFD)


@pytest.mark.parametrize("places", ["[3-4]=CELLCENTERED", "[1,2]=NODAL, [3,4]=CELLCENTERED"])
def test_cell_centred_tecplot(places, tmp_path):
    pytest.importorskip("pyvista")
    centres = [np.mean([a.ravel()[corner] for corner in files.corners()], axis=0) for a in (X, Y)]
    u, v, _ = files.flow(*centres)
    zone = f"ZONE N={X.size}, E={u.size}, DATAPACKING=BLOCK, ZONETYPE=FEQUADRILATERAL"
    path = write(
        tmp_path / "cells.dat",
        'VARIABLES = "X", "Y", "U", "V"',
        f"{zone}, VARLOCATION=({places})",
        *lines(np.concatenate([a.ravel() for a in (X, Y, u, v)])),
        *lines(*(corner + 1 for corner in files.corners()), separator=" "),
    )
    samples = read(path)
    expected = [a.ravel() for a in (*centres, u, v)]
    np.testing.assert_allclose([samples[name] for name in "xyuv"], expected, rtol=1e-5)


@pytest.mark.parametrize("order", ["yx", "xy"])
def test_equally_long_axes_are_named_or_asked_for(order, tmp_path):
    u, v = (a[:, :5].T if order == "xy" else a[:, :5] for a in (U, V))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"x": files.XS[:5], "y": files.YS, "u": u, "v": v})
    with pytest.raises(FlowfitError, match=r"\(5, 5\).*axes=tyx"):
        read(tmp_path / "a.h5")
    assert_flow(read(tmp_path / "a.h5", axes="t" + order), 25)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        for name in "uv":
            file[name].dims[0].label = order[0]
            file[name].dims[1].attach_scale(file[order[1]])
    assert_flow(read(tmp_path / "a.h5"), 25)


def test_as_many_fields_as_rows(tmp_path):
    u, v = (np.stack([a[:3] * (1 + k) for k in range(3)], -1) for a in (U, V))
    scipy.io.savemat(tmp_path / "a.mat", {"x": files.XS, "y": files.YS[:3], "u": u, "v": v})
    with pytest.raises(FlowfitError, match="axes"):
        read(tmp_path / "a.mat")
    np.testing.assert_allclose(read(tmp_path / "a.mat", axes="yxt")["u"][:18], U[:3].ravel())


def test_arrays_without_times_are_counted_fields(tmp_path):
    u, v, _ = np.moveaxis(files.in_time(), 1, -1)
    scipy.io.savemat(tmp_path / "a.mat", {"x": X, "y": Y, "u": u, "v": v})
    assert read(tmp_path / "a.mat")["t"].units == "field"
    assert np.unique(read(tmp_path / "a.mat", field_interval=0.5)["t"]).tolist() == [0, 0.5, 1]


def test_arrays_with_a_fixed_mask_and_positions_for_each_field(tmp_path):
    u, v, _ = files.in_time()
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"x": [X] * 3, "y": [Y] * 3, "u": files.spoiled(u), "v": v, "valid": ~REJECTED})
    samples = read(tmp_path / "a.h5", field_interval=0.25)
    assert_flow(samples.assign(t=samples["t"].copy(data=samples["t"] + 0.25)), 3 * VALID)


def test_packed_arrays_are_unpacked(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"x": X, "y": Y, "v": V, "u": files.spoiled(U * 1e4, -1).round().astype("i2")})
        file["u"].attrs.update(scale_factor=1e-4, _FillValue=-1)
    assert_flow(read(tmp_path / "a.h5"), VALID)


def velocity_field(length="px", speed="px/frame", time="frame", **attrs):
    u, v, _ = files.in_time()
    per_length, per_speed = (1 / PIXEL, DT / PIXEL) if length == "px" else (1, 1)
    fields = {"u": files.spoiled(u, np.nan), "v": v, "uncertainty": 0 * u + 0.01}
    variables = {n: (("t", "y", "x"), a * per_speed, {"units": speed}) for n, a in fields.items()}
    times = {"frame": np.array(TIMES) / DT, "s": np.array(TIMES), "field": np.arange(3.0)}[time]
    return xr.Dataset(
        variables | {"flag": (("t", "y", "x"), np.broadcast_to(REJECTED, u.shape).astype("i1"))},
        {
            "t": ("t", times, {"units": time}),
            "y": ("y", files.YS * per_length, {"units": length}),
            "x": ("x", files.XS * per_length, {"units": length}),
        },
        {"window": 32 * PIXEL * per_length, "pair_time": DT, **attrs},
    )


@pytest.mark.parametrize(("units", "settings"), [((), PIXELS), (("m", "m/s", "s"), {})])
def test_own_velocity_keeps_uncertainty_and_window(units, settings, tmp_path):
    velocity = velocity_field(*units)
    velocity.to_netcdf(tmp_path / "velocity.nc", engine="h5netcdf")
    samples = read(tmp_path / "velocity.nc", **settings)
    assert_flow(samples, 3 * VALID)
    np.testing.assert_allclose(samples["uncertainty"], 0.01)
    assert samples.attrs["window"] == pytest.approx(32 * PIXEL)
    assert "unknown_window" not in samples.attrs
    direct = velocity_samples(velocity, ReadSettings(**settings))
    xr.testing.assert_equal(samples, direct)
    assert direct.attrs["notes"].startswith(f"Read {3 * VALID} points at 3 times.\n")


def test_another_program_s_netcdf_may_keep_numbers_under_its_flags(tmp_path):
    velocity = velocity_field("m", "m/s", "s")
    velocity.fillna(7).drop_attrs(deep=False).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    assert_flow(read(tmp_path / "a.nc", valid_flag=0), 3 * VALID)


@pytest.mark.parametrize("lost", ["bytes", "v", "flag", "t"])
def test_a_damaged_velocity_file_gets_a_message(lost, tmp_path):
    path = tmp_path / "velocity.nc"
    velocity_field().drop_vars(lost, errors="ignore").to_netcdf(path, engine="h5netcdf")
    path.write_bytes(path.read_bytes()[: 3000 if lost == "bytes" else None])
    with pytest.raises(FlowfitError, match=r"velocity\.nc cannot be read.*damaged"):
        read(path, **PIXELS)


def test_a_new_calibration_overrules_that_of_own_velocity():
    velocity = velocity_field(
        "m", "m/s", "s", pair_time=0.25, pixel=PIXEL, sequencing="consecutive"
    )
    old = velocity_samples(velocity)
    new = velocity_samples(velocity, ReadSettings(dt=1.0, pixel_size=2 * PIXEL))
    for name, ratio in {"x": 2, "u": 0.5, "t": 4}.items():
        np.testing.assert_allclose(new[name], ratio * old[name])
    assert new.attrs["window"] == pytest.approx(2 * old.attrs["window"])


def test_own_velocity_asks_for_what_it_lacks():
    with pytest.raises(FlowfitError, match=r"pixel_size.*dt"):
        velocity_samples(velocity_field())
    with pytest.raises(FlowfitError, match="newer"):
        velocity_samples(velocity_field(format_version=99), ReadSettings(**PIXELS))
    unknown = velocity_field("m", "m/s", "field")
    assert velocity_samples(unknown)["t"].units == "field"
    assert velocity_samples(unknown, ReadSettings(field_interval=2))["t"].max() == 4


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("x-coordinate,y-coordinate,axial-velocity,radial-velocity,density", "axisymmetric"),
        ("r,z,u,w,rho", "axisymmetric"),
        ("x-coordinate,y-coordinate,x-velocity,y-velocity,turb-kinetic-energy", "turbulence"),
        ("x,y,u,v,spf.muT", "turbulence"),
    ],
)
def test_columns_show_that_the_planar_laminar_equation_does_not_hold(header, reason, tmp_path):
    samples = read(write(tmp_path / "a.csv", header, *lines(X, Y, U, V, 1)))
    assert_flow(samples)
    assert reason in samples.attrs["not_laminar_planar"]


def test_a_radius_that_is_named_as_y_is_still_a_radius(tmp_path):
    samples = read(write(tmp_path / "a.csv", "x,r,u,v", *lines(X, Y, U, V)), columns={"y": "r"})
    assert "axisymmetric" in samples.attrs["not_laminar_planar"]


@pytest.mark.parametrize(
    ("options", "reason"), [({"sides": "wedge"}, "axisymmetric"), ({"extra": ["nut"]}, "nut")]
)
def test_openfoam_wedge_and_turbulence(options, reason, tmp_path):
    assert reason in read(files.openfoam(tmp_path, **options)).attrs["not_laminar_planar"]


def test_a_setting_wins_over_the_file_and_the_disagreement_is_noted(tmp_path):
    path = files.insight(tmp_path)
    stated, given = read(path), read(path, dt=2 * DT, pixel_size=3 * PIXEL)
    np.testing.assert_allclose([given["x"], given["u"]], [3 * stated["x"], 1.5 * stated["u"]])
    assert given.attrs["notes"].count("disagrees") == 2
    assert "disagrees" not in read(path, **PIXELS).attrs["notes"]
    in_cm = read(path, units=Units(length="cm"))
    np.testing.assert_allclose(in_cm["x"], 10 * stated["x"])
    assert "units.length=cm disagrees with the file's mm" in in_cm.attrs["notes"]


@pytest.mark.parametrize(
    ("name", "advice"),
    [("B1.vc7", "In DaVis"), ("a.mph", "Export"), ("a.cas.h5", "Fluent"), ("a.XLSX", "CSV")],
)
def test_a_format_that_is_not_read_says_how_to_export(name, advice, tmp_path):
    write(tmp_path / name, "content")
    for source in (tmp_path / name, tmp_path):
        with pytest.raises(FlowfitError, match=f"{name}.*{advice}"):
            read(source)


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvista", None)
    with pytest.raises(FlowfitError, match=r'a\.vtu.*pip install "flowfit\[vtk\]"'):
        read(write(tmp_path / "a.vtu", "<VTKFile>"))


def test_grids_past_the_limit_are_refused_from_their_headers(tmp_path):
    for name in ("a.h5", "a.nc", "a.mat"):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("u", (100_000, 100_000), "f4", chunks=(100, 100))
    write(tmp_path / "a.vtk", "# vtk DataFile Version 3.0", "a", "DIMENSIONS 9000 9000 9000")
    write(tmp_path / "a.dat", "VARIABLES = x y u v", "ZONE I=90000 J=90000", "1 2 3 4")
    for path in tmp_path.iterdir():
        with pytest.raises(FlowfitError, match="above the limit"):
            read(path)
