"""Files that can be read in two ways: what they state is used, and the rest is asked for."""

import shutil
from functools import partial

import flow_files as files
import h5py
import numpy as np
import pytest
import scipy.io
from flow_files import DT, PIXEL, REJECTED, TIMES, P, U, V, X, Y, assert_flow, lines, read, write

from flowfit.fields.errors import FlowfitError
from flowfit.formats.readers import read_exports
from flowfit.formats.settings import Units

VALID = np.sum(~REJECTED)
IN_MM = lines(X * 1e3, Y * 1e3, U * 1e3, V * 1e3)


@pytest.mark.parametrize(
    "remark",
    [
        "# lengths in mm, velocities in mm/s",
        "x, y in millimetres; u, v in mm/s.",
        "% x [mm], y [mm], u [mm/s], v [mm/s]",
        "Length unit: mm\nVelocity unit: mm/s\nLid velocity (m/s): 5",
    ],
)
def test_units_in_a_comment_are_read(remark, tmp_path):
    samples = read(write(tmp_path / "a.csv", remark, "x,y,u,v", *IN_MM))
    assert_flow(samples)
    assert "assumed" not in samples.attrs


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        (["# Units: mm and mm/s", "x,y,u,v"], "length"),
        (["# 0.05 mm per pixel", "x,y,u,v"], "length"),
        (["# positions in mm, velocities in mm per second", "x,y,u,v"], "velocity"),
        (["x [mm],y [mm],u,v"], "velocity"),
        (["x,y,u_mm_s,v_mm_s"], "length"),
    ],
)
def test_si_is_not_assumed_beside_another_unit(header, kind, tmp_path):
    path = write(tmp_path / "a.csv", *header, *IN_MM)
    with pytest.raises(FlowfitError, match=rf"SI cannot be assumed, since mm.*units\.{kind}"):
        read(path)
    assert_flow(read(path, units=Units(length="mm", velocity="mm/s")))


def test_a_unit_below_the_table_in_its_cells_or_in_its_name(tmp_path):
    assert_flow(read(write(tmp_path / "a.csv", "x,y,u,v", *IN_MM, "# x in mm, u in mm/s")))
    in_cells = write(tmp_path / "a.csv", "x,y,u,v,unit", *(f"{row},mm" for row in IN_MM))
    for path in (in_cells, write(tmp_path / "flow_mm.csv", "x,y,u,v", *IN_MM)):
        with pytest.raises(FlowfitError, match="SI cannot be assumed"):
            read(path)
    assert_flow(read(write(tmp_path / "pipe_10mm.csv", "x,y,u,v", *lines(X, Y, U, V))))


def test_units_in_a_binary_file_s_attributes(tmp_path):
    arrays = {"x": X * 1e3, "y": Y * 1e3, "u": U, "v": V}
    scipy.io.savemat(tmp_path / "a.mat", {"run": arrays | {"info": "x, y in mm; u, v in m/s"}})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(arrays)
        file.attrs["length_unit"], file["u"].attrs["long_name"] = "mm", "velocity in m/s"
    assert_flow(read(tmp_path / "a.mat"))
    assert_flow(read(tmp_path / "a.h5"))


def test_a_comment_may_say_that_all_is_in_si(tmp_path):
    remark = "# The channel is 10 mm wide. All values are in SI units."
    assert_flow(read(write(tmp_path / "a.csv", remark, "x,y,u,v", *lines(X, Y, U, V))))


def test_assumed_si_is_carried_to_the_answer(tmp_path):
    samples = read(files.table(tmp_path), use_pressure=False)
    assert samples.attrs["assumed"] == (
        "The file states no unit of length or velocity, so SI was assumed."
    )


@pytest.mark.parametrize("name", ["flag", "mask", "Status", "quality_flag"])
def test_a_flag_of_unknown_sense_is_asked_about(name, tmp_path):
    path = write(tmp_path / "a.csv", f"x,y,u,v,{name}", *lines(X, Y, U, V, 1.0 - REJECTED))
    with pytest.raises(FlowfitError, match=r"0 \(4 vectors\), 1 \(26 vectors\).*valid_flag"):
        read(path)
    assert [read(path, valid_flag=v).sizes["point"] for v in (0, 1, "0 1")] == [4, 26, 30]
    with pytest.raises(FlowfitError, match="valid_flag=good is not of the form"):
        read(path, valid_flag="good")


@pytest.mark.parametrize(
    ("name", "valid"),
    [("Valid Vector", 1), ("in_fluid", 1), ("IBLANK", 1), ("invalid_mask", 0), ("is_outlier", 0)],
)
def test_a_flag_whose_name_gives_its_sense(name, valid, tmp_path):
    rows = lines(X, Y, files.spoiled(U, 9), V, np.where(REJECTED, 1 - valid, valid))
    assert_flow(read(write(tmp_path / "a.csv", f"x,y,u,v,{name}", *rows)), VALID)


def test_pivlab_s_default_export_keeps_only_measured_vectors(tmp_path):
    rows = lines(X, Y, np.where(REJECTED, U, 9), V, np.where(REJECTED, 1, 2))
    samples = read(write(tmp_path / "a.txt", *rows), units=Units("m", velocity="m/s"))
    np.testing.assert_allclose(samples["u"], U[REJECTED])


def test_pivlab_s_statistics_are_no_fields(tmp_path):
    for number, kind in enumerate(["", "", "", "MEAN", "SUM", "STDEV", "TKE"]):
        frame = {"files": f"{kind} of frames 1:3 & {kind} of frames 1:3"} if kind else {}
        files.pivlab(tmp_path, name=f"PIVlab_{number}.txt", **frame)
    samples = read(tmp_path)
    assert_flow(samples, 3 * VALID)
    assert "PIVlab_3.txt holds the series' mean" in samples.attrs["notes"]
    assert_flow(read(tmp_path / "PIVlab_3.txt"), VALID)
    with pytest.raises(FlowfitError, match="deviation of a series"):
        read(tmp_path / "PIVlab_5.txt")


@pytest.mark.parametrize("statistic", [np.mean, np.sum, partial(np.std, ddof=1)])
def test_pivlab_s_statistics_show_by_their_values_in_a_workspace(statistic, tmp_path):
    u = U[..., None] + np.random.default_rng(0).normal(0, 0.01, (*U.shape, 3))
    u = np.dstack([u, statistic(u, axis=2), u.var(axis=2)])
    variables = {"x": X, "y": Y, "u": u, "v": u, "typevector": 1 + REJECTED[..., None] + 0 * u}
    scipy.io.savemat(tmp_path / "a.mat", variables | {"calxy": PIXEL, "calu": PIXEL / DT})
    samples = read(tmp_path / "a.mat")
    assert samples.sizes["point"] == 3 * VALID and "Field 4, in a.mat" in samples.attrs["notes"]


def test_pivlab_without_a_time_asks_for_dt(tmp_path):
    path = files.pivlab(tmp_path, uv=PIXEL)
    with pytest.raises(FlowfitError, match="Set dt"):
        read(path)
    np.testing.assert_allclose(read(path, dt=0.5)["u"], 2 * U[~REJECTED])


@pytest.mark.parametrize("factor", ["calu", "caluv"])
def test_another_dt_rescales_pivlab_s_workspace(factor, tmp_path):
    variables = {"x": X, "y": Y, "u_original": U, "v_original": V, "typevector_original": 1 + 0 * X}
    scipy.io.savemat(tmp_path / "a.mat", variables | {"calxy": PIXEL, factor: PIXEL / DT})
    assert read(tmp_path / "a.mat", dt=2 * DT)["u"].max() == pytest.approx(U.max() / 2)


def test_pivlab_s_pages_are_fields(tmp_path):
    assert_flow(read(files.pivlab_pages(tmp_path), dt=DT, pixel_size=PIXEL), 3 * VALID)


def test_davis_8_s_tecplot_file_asks_for_its_units(tmp_path):
    path = files.davis_tecplot(tmp_path, ('"x"', '"y"', '"Vx"', '"Vy"'))
    with pytest.raises(FlowfitError, match=r"DaVis.*units\.length"):
        read(path)
    assert_flow(read(path, units=Units("mm", velocity="m/s")), VALID)


def test_dantec_s_bare_time_stamps_are_seconds(tmp_path):
    for number, t in enumerate(TIMES):
        files.dantec(tmp_path, "\t", f"run.{number}.txt", t, stamp="{}")
    assert np.unique(read(tmp_path)["t"]).tolist() == list(TIMES)


def test_openfoam_s_text_sample(tmp_path):
    samples = read(files.foam_sample(tmp_path))
    assert_flow(samples)
    assert "unknown_window" not in samples.attrs


def test_the_pressure_without_gravity_is_preferred(tmp_path):
    rows = lines(X, Y, U, V, P - 9810 * Y, P)
    path = write(tmp_path / "a.csv", "x,y,u,v,p,p_rgh", *rows)
    assert_flow(read(path, density=files.DENSITY), pressure=True)


def test_times_that_were_not_reconstructed(tmp_path):
    case = files.openfoam(tmp_path)
    shutil.copytree(case, part := tmp_path / "processor0")
    for time in TIMES[1:]:
        shutil.rmtree(case / str(time))
    part = part.rename(case / "processor0")
    assert_flow(read(case), 3 * X.size, pressure=True)
    part.rename(case / "processors4")
    with pytest.raises(FlowfitError, match="reconstructPar"):
        read(case)


def test_foam_to_vtk_s_start_and_iterations_are_no_times(tmp_path):
    pyvista = pytest.importorskip("pyvista")
    for step in (0, 100, 200):
        mesh = pyvista.PolyData(np.column_stack([X.ravel(), Y.ravel(), 0 * X.ravel()]))
        mesh["U"] = np.column_stack([U.ravel(), V.ravel(), 0 * U.ravel()]) * (step > 0)
        mesh.field_data["TimeValue"] = [step]
        mesh.save(tmp_path / f"case_{step}.vtp")
    samples = read(tmp_path)
    assert_flow(samples, 2 * X.size)
    assert samples["t"].units == "field"


def test_a_polyhedron_that_was_split_is_one_cell(tmp_path):
    pyvista = pytest.importorskip("pyvista")
    corners = np.array(list(np.ndindex(3, 2, 2)), float)
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    cells = {
        pyvista.CellType.HEXAHEDRON: np.array([[4, 8, 10, 6, 5, 9, 11, 7]]),
        pyvista.CellType.PYRAMID: np.array([(*face, 12) for face in faces]),
    }
    mesh = pyvista.UnstructuredGrid(cells, np.vstack([corners, [0.5, 0.5, 0.5]]))
    mesh.cell_data["cellID"] = [1] + [0] * 6
    mesh.cell_data["U"] = [[2.0, 1, 0]] + [[3.0, 1, 0]] * 6
    mesh.save(tmp_path / "a.vtk")
    (export,) = read_exports(tmp_path / "a.vtk")
    values = {column.name: column.values.tolist() for column in export.columns}
    assert [values[n] for n in ("Points:0", "Points:2", "U:0")] == [[0.5, 1.5], [0.5, 0.5], [3, 2]]


def test_a_mesh_is_kept_with_its_rows_in_its_own_order(tmp_path):
    in_cells, at_nodes = (read_exports(w(tmp_path))[0] for w in (files.openfoam, files.vtk))
    assert in_cells.on_cells and not at_nodes.on_cells
    places = in_cells.mesh.cell_centers().points, at_nodes.mesh.points
    for export, points in zip((in_cells, at_nodes), places, strict=True):
        np.testing.assert_array_equal([column.values for column in export.columns[:3]], points.T)
        assert not export.mesh.array_names


@pytest.mark.parametrize(("name", "varies"), [("nu", True), ("spf.mu", True), ("Nu", False)])
def test_a_solver_s_viscosity_is_marked_where_it_varies(name, varies, tmp_path):
    for values, marked in ((1e-6 + X * 1e-3, varies), (1e-6, False)):
        samples = read(write(tmp_path / "a.csv", f"x,y,u,v,{name}", *lines(X, Y, U, V, values)))
        assert ("varying_viscosity" in samples.attrs) == marked and set(samples) == set("xyuv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("first", ["x,y,u,v", 'VARIABLES = "x" "y" "u" "v"'])
@pytest.mark.parametrize("rows", [0, 30_000])
def test_text_that_is_not_utf_8_is_refused(encoding, first, rows, tmp_path):
    text = "\n".join([first, *["1,2,3,4"] * rows, "1,3,3,4", "# in µm", ""])
    (tmp_path / "a.csv").write_text(text, encoding)
    with pytest.raises(FlowfitError, match=r"a\.csv is not UTF-8.*CSV UTF-8"):
        read(tmp_path / "a.csv")
