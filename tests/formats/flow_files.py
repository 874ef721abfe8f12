"""One small flow with no symmetry, written as each program writes it."""

from itertools import pairwise

import h5py
import numpy as np
import pytest
import scipy.io
import xarray as xr

from flowfit.formats.listing import list_source
from flowfit.formats.samples import read_samples
from flowfit.formats.settings import ReadSettings

PIXEL, DT, DENSITY = 1e-4, 2e-3, 1000.0
NX, NY = 6, 5
XS, YS = 16 * PIXEL * np.arange(1, NX + 1), 16 * PIXEL * np.arange(1, NY + 1)
X, Y = np.meshgrid(XS, YS)
TIMES = (0.25, 0.5, 0.75)
REJECTED = np.arange(NX * NY).reshape(NY, NX) % 7 == 3


def flow(x, y, t=0.0):
    """Return u, v without divergence, and the pressure in Pa."""
    return (
        0.1 + 20 * x + 7 * y + 0.1 * t,
        -0.05 - 20 * y + 3 * x - 0.2 * t,
        1200 + 9e4 * x - 4e4 * y + t,
    )


U, V, P = flow(X, Y)


def read(path, **settings):
    return read_samples(list_source(path), ReadSettings(**settings))


def assert_flow(samples, points=NX * NY, *, pressure=False, rtol=2e-5):
    """The samples are the flow above, wherever and whenever they lie."""
    assert samples.sizes["point"] == points
    t = samples["t"].values if "t" in samples and samples["t"].units == "s" else 0.0
    u, v, p = flow(samples["x"].values, samples["y"].values, t)
    np.testing.assert_allclose([samples["x"].min(), samples["y"].max()], [XS[0], YS[-1]], rtol=rtol)
    np.testing.assert_allclose([samples["u"], samples["v"]], [u, v], rtol=rtol)
    assert "z" not in samples and "w" not in samples
    assert ("p" in samples) == pressure
    if pressure:
        np.testing.assert_allclose(samples["p"], p / DENSITY, rtol=rtol)


def lines(*columns, separator=",", form="{:.10g}"):
    rows = zip(*(np.broadcast_to(c, np.shape(columns[0])).ravel() for c in columns), strict=True)
    return [separator.join(form.format(value) for value in row) for row in rows]


def write(path, *text, end="\n"):
    path.write_bytes("".join(line + end for line in text).encode())
    return path


def spoiled(values, filler=0.0):
    return np.where(REJECTED, filler, values)


def table(folder, name="flow.csv", t=0.0):
    return write(folder / name, "x,y,u,v,p", *lines(X, Y, *flow(X, Y, t)))


def fluent(folder):
    names = ("nodenumber", "x-coordinate", "y-coordinate", "total-pressure", "pressure")
    header = ",".join(f"{n:>16}" for n in (*names, "x-velocity", "y-velocity", "x-coordinate"))
    rows = lines(np.arange(X.size).reshape(X.shape), X, Y, 2 * P, P, U, V, X, form="{:16.9E}")
    return write(folder / "FFF-1", header, *rows)


def paraview(folder):
    header = '"Velocity:0","Velocity:1","Velocity:2","Pressure","Points:0","Points:1","Points:2"'
    return write(folder / "slice.csv", header, *lines(U, V, 0, P, X, Y, 0.05))


def cfd_post(folder):
    header = "X [ mm ], Y [ mm ], Pressure [ kPa ], Velocity u [ m s^-1 ], Velocity v [ m s^-1 ]"
    rows = lines(X * 1e3, Y * 1e3, P / 1e3, U, V, separator=", ")
    return write(folder / "export.csv", "", "[Name]", "Plane 1", "", "[Data]", header, *rows)


def comsol(folder, separator=" ", cases=("",), times=TIMES, time="t={}"):
    csv = separator == ","
    stated = {"Model": "a.mph", "Version": "COMSOL 6.1.0.252", "Dimension": 2, "Nodes": X.size}
    header = [
        f"% {k}{',' if csv else ':    '}{v}" for k, v in {**stated, "Length unit": "mm"}.items()
    ]
    labels, columns = ["x", "y"], [X * 1e3, Y * 1e3]
    for case in cases:
        for t in times:
            labels += [f"{q} @ {time.format(t)}{case}" for q in ("u (m/s)", "v (m/s)", "p (Pa)")]
            columns += flow(X, Y, t)
    names = ",".join(labels) if csv else " ".join(f"{label:<24}" for label in labels)
    rows = lines(*columns, separator=separator)
    return write(folder / f"comsol.{'csv' if csv else 'txt'}", *header, f"% {names}", *rows)


def pivlab_frame(xy=PIXEL, uv=PIXEL / DT, files="A: a.tif & B: b.tif"):
    return (
        f"FRAME: 1, filenames: {files}, conversion factor xy (px -> m): {xy}, "
        f"conversion factor uv (px/frame -> m/s): {uv}"
    )


def pivlab(folder, separator=",", *, title=True, names=True, name="PIVlab.txt", **frame):
    header = ["PIVlab, ASCII chart output - 01-Feb-2026", pivlab_frame(**frame)] * title
    labels = ("x [m]", "y [m]", "u [m/s]", "v [m/s]", "Vector type [-]", "vorticity [1/s]")
    columns = (X, -Y, spoiled(U, 9), -V, np.where(REJECTED, 2, 1), P)
    rows = lines(*(c[::-1].T for c in columns), separator=separator)
    return write(folder / name, *header, *[separator.join(labels)] * names, *rows, end="\r\n")


def pivlab_mat(folder):
    scale = PIXEL / DT
    variables = {
        "x": X / PIXEL,
        "y": -Y / PIXEL,
        "u_original": 0 * U,
        "v_original": 0 * V,
        "u_filtered": spoiled(U, 9) / scale,
        "v_filtered": -V / scale,
        "typevector_original": np.ones(X.shape),
        "typevector_filtered": np.where(REJECTED, 2, 1),
    }
    variables = {name: values[::-1] for name, values in variables.items()}
    variables |= {"calxy": 1, "calu": 1, "units": "[px] respectively [px/frame]"}
    scipy.io.savemat(folder / "PIVlab.mat", variables)
    return folder / "PIVlab.mat"


def pivlab_pages(folder):
    """As the command-line script saves a series, here of one field thrice."""
    pages = {"u": spoiled(U, 9) * DT / PIXEL, "v": -V * DT / PIXEL, "typevector": 1 + REJECTED}
    variables = {name: np.stack([values[::-1]] * 3, -1) for name, values in pages.items()}
    scipy.io.savemat(folder / "pages.mat", variables | {"x": X / PIXEL, "y": -Y[::-1] / PIXEL})
    return folder / "pages.mat"


def pivlab_tecplot(folder, xy=PIXEL, uv=PIXEL / DT):
    """Its line of units is wrong in some versions; the factors are right."""
    per_length, per_speed = xy / PIXEL, uv * DT / PIXEL
    columns = (X * per_length, -Y * per_length, spoiled(U) * per_speed, -V * per_speed, REJECTED)
    return write(
        folder / "PIVlab.dat",
        "# PIVlab, TECPLOT output - 01-Feb-2026",
        f"# {pivlab_frame(xy, uv)}",
        "# x [m] y [m] u [m/frame] v [m/frame] isNaN?",
        'TITLE = "PIVlab frame: 1"',
        'VARIABLES = "x", "y", "u", "v", "isNaN"',
        f'ZONE I={NX}, J={NY}, K=1, F=POINT, T="1"',
        *lines(*(1.0 * column[::-1] for column in columns), separator=" "),
    )


def pivlab_vtk(folder):
    pytest.importorskip("pyvista")
    points, vectors = (
        np.stack([a[::-1].T, -b[::-1].T, 0 * X.T], -1).astype(">f4").tobytes()
        for a, b in ((X, Y), (spoiled(U, np.nan), V))
    )
    header = "# vtk DataFile Version 3.0\nVTK from PIVlab [m/s]\nBINARY\n\n"
    header += f"DATASET STRUCTURED_GRID\nDIMENSIONS {NY} {NX} 1\nPOINTS {X.size} float\n"
    between = f"\nPOINT_DATA {X.size}\nVECTORS velocity_vectors float\n"
    (folder / "PIVlab.vtk").write_bytes(header.encode() + points + between.encode() + vectors)
    return folder / "PIVlab.vtk"


def openpiv_matlab(folder):
    header = f'VARIABLES= "X pix", "Y pix", "U pix/dt", "V pix/dt", "CHC", ZONE I={NY}, J={NX}'
    columns = (X / PIXEL, -Y / PIXEL, U * DT / PIXEL, -V * DT / PIXEL, 40 + 0 * X)
    return write(folder / "a.vec", header, *lines(*(c[::-1] for c in columns), separator=" "))


def openpiv(folder):
    columns = (
        X / PIXEL,
        Y / PIXEL,
        spoiled(U, 9) * DT / PIXEL,
        V * DT / PIXEL,
        REJECTED * 1.0,
        0 * X,
    )
    rows = lines(*(c[::-1] for c in columns), separator="\t", form="{:.6e}")
    return write(folder / "field.txt", "# x\ty\tu\tv\tflags\tmask", *rows)


def headerless(folder):
    columns = (X / PIXEL, -Y / PIXEL, U * DT / PIXEL, -V * DT / PIXEL, P / 37)
    return write(
        folder / "old.txt", *lines(*(c[::-1] for c in columns), separator=" ", form="{:12.6f}")
    )


def davis_8(folder):
    header = f'#DaVis 8.1.6 2D-vector 16 {NY} {NX} "position" "mm" "position" "mm" "velocity" "m/s"'
    rows = lines(X * 1e3, Y * 1e3, spoiled(U), spoiled(V), separator="\t")
    return write(folder / "B00001.txt", header, *(row.replace(".", ",") for row in rows))


def davis_8_pixels(folder):
    header = f'#DaVis 8.4.0 2D-vector 16 {NY} {NX} "" "pixel" "" "pixel" "displacement" "pixel"'
    columns = (X / PIXEL, -Y / PIXEL, spoiled(U) * DT / PIXEL, -spoiled(V) * DT / PIXEL)
    return write(folder / "B00001.txt", header, *lines(*columns, separator="\t"))


def davis_10(folder):
    header = f'#DaVis 10.2.1 2C vector field 16 {NY} {NX} "x [mm]";"y [mm]";"Vx [m/s]";"Vy [m/s]"'
    rows = lines(X * 1e3, Y * 1e3, spoiled(U), spoiled(V), separator=";")
    return write(folder / "B0001.txt", header, *rows)


DAVIS_NAMES = ('"x [mm]"', '"y [mm]"', '"Velocity u [m/s]"', '"Velocity v [m/s]"')


def davis_csv(folder, separator=";"):
    rows = lines(X * 1e3, Y * 1e3, spoiled(U), spoiled(V), separator=separator, form="{:.7f}")
    return write(folder / "B0001.csv", separator.join(DAVIS_NAMES), *rows)


def davis_tecplot(folder, names=DAVIS_NAMES):
    return write(
        folder / "B0001.dat",
        'TITLE = "B0001"',
        f'VARIABLES = {", ".join(names)}, "isValid"',
        f'ZONE T="Frame 0", I={NX}, J={NY}, F=POINT',
        "STRANDID=1, SOLUTIONTIME=0.051",
        *lines(X * 1e3, Y * 1e3, spoiled(U, 9), V, 1.0 - REJECTED, separator=" "),
    )


def dantec_tecplot(folder):
    rows = dantec(folder, " ").read_text().splitlines()[7:]
    names = " ".join(f'"{label}"' for label in DANTEC_NAMES.split("|"))
    zone = f'ZONE T="Export" I={NX} J={NY} F=POINT'
    return write(folder / "Export.dat", 'TITLE="a"', f"VARIABLES={names}", zone, *rows)


def insight(folder):
    header = (
        'TITLE="E:\\5%G\\a.vec" VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC", '
        'DATASETAUXDATA MicrometersPerPixelX="100.0" DATASETAUXDATA TimeUnit="ms" '
        f'DATASETAUXDATA MicrosecondsPerDeltaT="2000.0" ZONE I={NX}, J={NY}, F=POINT'
    )
    rows = lines(X * 1e3, Y * 1e3, spoiled(U, 9), V, np.where(REJECTED, -1, 1), separator=", ")
    return write(folder / "Run1.vec", header, *rows)


DANTEC_NAMES = "x|y|x (pix)[pix]|y (pix)[pix]|x (mm)[mm]|y (mm)[mm]"
DANTEC_NAMES += "|U pix[pix]|V pix[pix]|U[m/s]|V[m/s]|Status"


def dantec(folder, separator=",", name="Export.csv", t=0.0, stamp="#1, {} s"):
    header = (
        ">>*HEADER*<<",
        "FileID:DSExport.CSV",
        "Version:2",
        f"GridSize:{{Width={NX}, Height={NY}}}",
        f"TimeStamp:{stamp.format(t)}",
        ">>*DATA*<<",
        DANTEC_NAMES.replace("|", separator),
    )
    u, v, _ = flow(X, Y, t)
    i, j = np.meshgrid(range(NX), range(NY))
    columns = (
        i,
        j,
        16 * i,
        16 * j,
        X * 1e3,
        Y * 1e3,
        7 * u,
        7 * v,
        spoiled(u, 9),
        v,
        16 * REJECTED,
    )
    return write(folder / name, *header, *lines(*columns, separator=separator))


def foam_sample(folder):
    rows = lines(X, Y, 0, U, V, 0, separator=" ")
    return write(folder / "U_plane.raw", "# U  FACE_DATA 30", "#  x  y  z  U_x  U_y  U_z", *rows)


def tecplot_points(folder):
    header = ('TITLE = "a"', 'VARIABLES = "X"', '"Y"', '"U" "V"', '"P"')
    zones = [
        [
            f'ZONE T="step" I={NX} J={NY}',
            f" SOLUTIONTIME={t}, DATAPACKING=POINT",
            " DT=(SINGLE)",
            *lines(X, Y, *flow(X, Y, t), separator=" "),
        ]
        for t in TIMES
    ]
    return write(folder / "points.dat", *header, *(line for zone in zones for line in zone))


def corners():
    node = np.arange(X.size).reshape(X.shape)
    return node[:-1, :-1], node[:-1, 1:], node[1:, 1:], node[1:, :-1]


def tecplot_blocks(folder):
    text = ['VARIABLES = X, Y, "X Velocity", "Y Velocity", Pressure']
    for t in TIMES:
        zone = f"ZONE N={X.size}, E={(NX - 1) * (NY - 1)}, ET=QUADRILATERAL, F=FEBLOCK"
        zone += f", SOLUTIONTIME={t}"
        first = t == TIMES[0]
        text.append(zone + ("" if first else ", VARSHARELIST=([1-2]=1), CONNECTIVITYSHAREZONE=1"))
        values = np.ravel([X, Y, *flow(X, Y, t)] if first else flow(X, Y, t))
        text += lines(*values.reshape(-1, 5).T, separator=" ")
        text += lines(*(corner + 1 for corner in corners()), separator=" ") * first
    return write(folder / "blocks.dat", *text)


def in_time():
    """Return u, v, p on (t, y, x)."""
    return np.stack([flow(X, Y, t) for t in TIMES], axis=1)


def hdf5(folder):
    with h5py.File(folder / "flow.h5", "w") as file:
        file["grid/x"], file["grid/y"], file["time"] = XS * 1e3, YS * 1e3, TIMES
        file["grid/x"].attrs["units"] = file["grid/y"].attrs["units"] = "mm"
        file["fields/u"], file["fields/v"], file["fields/p"] = in_time().transpose(0, 3, 2, 1)
        file.attrs["comment"] = "Velocities are in m/s."
    return folder / "flow.h5"


def hdf5_steps(folder):
    with h5py.File(folder / "steps.hdf5", "w") as file:
        file["x"], file["y"] = X, Y
        for index, t in enumerate(TIMES):
            u, v, p = flow(X, Y, t)
            file[f"step{index}/velocity"], file[f"step{index}/p"] = np.stack([u, v], -1), p
            file[f"step{index}"].attrs["time"] = t
    return folder / "steps.hdf5"


def netcdf(folder, engine="h5netcdf"):
    u, v, p = in_time()
    dims, speed = ("time", "y", "x"), {"units": "cm s-1"}
    xr.Dataset(
        {"U": (dims, 100 * u, speed), "V": (dims, 100 * v, speed), "P": (dims, p, {"units": "Pa"})},
        {
            "x": ("x", XS, {"units": "m"}),
            "y": YS,
            "time": ("time", 1e3 * np.array(TIMES), {"units": "ms since 2026-01-01"}),
        },
    ).to_netcdf(folder / "flow.nc", engine=engine)
    return folder / "flow.nc"


def mat(folder):
    u, v, p = np.moveaxis(in_time(), 1, -1)
    scipy.io.savemat(
        folder / "flow.mat", {"run": {"X": X, "Y": Y, "T": TIMES, "U": u, "V": v, "P": p}}
    )
    return folder / "flow.mat"


def mat_points(folder):
    fields = in_time().reshape(3, len(TIMES), -1).transpose(2, 0, 1)
    points = np.column_stack([X.ravel(), Y.ravel()])
    variables = {"X_star": points, "t": TIMES, "U_star": fields[:, :2], "p_star": fields[:, 2]}
    scipy.io.savemat(folder / "points.mat", variables)
    return folder / "points.mat"


def mat_73(folder):
    with h5py.File(folder / "large.mat", "w", userblock_size=512) as file:
        file["x"], file["y"], file["t"] = XS[:, None], YS[:, None], np.array(TIMES)[:, None]
        file["u"], file["v"], file["p"] = in_time().transpose(0, 1, 3, 2)
    return folder / "large.mat"


def vtk(folder, name="flow.vtu", t=0.0, **options):
    """Two layers of nodes, as a 2D case that is one cell thick has them."""
    pyvista = pytest.importorskip("pyvista")
    mesh = pyvista.RectilinearGrid(XS, YS, np.array([0, 1e-3])).cast_to_unstructured_grid()
    u, v, mesh["pressure"] = flow(*mesh.points.T[:2], t)
    mesh["velocity"] = np.column_stack([u, v, 0 * u])
    mesh.save(folder / name, **options)
    return folder / name


def vtk_series(folder):
    sets = [
        f'<DataSet timestep="{t}" part="0" file="{vtk(folder, f"s{i}.vtu", t).name}"/>'
        for i, t in enumerate(TIMES)
    ]
    write(
        folder / "all.pvd",
        '<VTKFile type="Collection"><Collection>',
        *sets,
        "</Collection></VTKFile>",
    )
    return folder


def openfoam(folder, scheme="Euler", sides="empty", extra=()):
    """A case of one layer of cells centred on X, Y, with the kinematic pressure."""
    pytest.importorskip("pyvista")
    case = folder / "case"

    def foam(name, kind, body):
        (case / name).parent.mkdir(parents=True, exist_ok=True)
        entries = f"version 2.0; format ascii; class {kind}; object {name.split('/')[-1]};"
        write(case / name, "FoamFile", "{", entries, "}", body)

    def listing(rows):
        return f"{len(rows)}\n(\n" + "\n".join(rows) + "\n)"

    def node(i, j, k):
        return i + (NX + 1) * (j + (NY + 1) * k)

    inner, walls, ends = [], [], []
    for cell, (j, i) in enumerate(np.ndindex(NY, NX)):
        ring = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1), (i, j)]
        south, east, north, west = (
            [node(*a, 0), node(*b, 0), node(*b, 1), node(*a, 1)] for a, b in pairwise(ring)
        )
        (inner if i < NX - 1 else walls).append((east, cell, cell + 1))
        (inner if j < NY - 1 else walls).append((north, cell, cell + NX))
        walls += [(west, cell, 0)] * (i == 0) + [(south, cell, 0)] * (j == 0)
        ends += [
            ([node(*c, 0) for c in ring[:0:-1]], cell, 0),
            ([node(*c, 1) for c in ring[:4]], cell, 0),
        ]
    faces, h, mesh = inner + walls + ends, 16 * PIXEL, "constant/polyMesh"
    points = [
        f"({(i + 0.5) * h} {(j + 0.5) * h} {k * h})" for k, j, i in np.ndindex(2, NY + 1, NX + 1)
    ]
    foam(f"{mesh}/points", "vectorField", listing(points))
    foam(f"{mesh}/faces", "faceList", listing([f"4({' '.join(map(str, f))})" for f, _, _ in faces]))
    foam(f"{mesh}/owner", "labelList", listing([str(owner) for _, owner, _ in faces]))
    foam(f"{mesh}/neighbour", "labelList", listing([str(other) for _, _, other in inner]))
    patches = [
        f"walls {{ type wall; nFaces {len(walls)}; startFace {len(inner)}; }}",
        f"ends {{ type {sides}; nFaces {len(ends)}; startFace {len(inner + walls)}; }}",
    ]
    foam(f"{mesh}/boundary", "polyBoundaryMesh", listing(patches))
    foam(
        "system/controlDict", "dictionary", "startTime 0; endTime 1; deltaT 0.25; writeInterval 1;"
    )
    foam("system/fvSchemes", "dictionary", f"ddtSchemes {{ default {scheme}; }}")
    boundary = f"boundaryField {{ walls {{ type zeroGradient; }} ends {{ type {sides}; }} }}"
    for t in (0, *TIMES):
        u, v, p = np.multiply(flow(X, Y, t * (scheme == "Euler")), t > 0)
        fields = {"U": ("1 -1", "vector", [f"({row})" for row in lines(u, v, 0, separator=" ")])}
        fields |= {name: ("2 -2", "scalar", lines(p / DENSITY)) for name in ("p", *extra)}
        for name, (powers, kind, rows) in fields.items():
            values = f"internalField nonuniform List<{kind}> {listing(rows)};"
            body = f"dimensions [0 {powers} 0 0 0 0];\n{values}\n{boundary}"
            foam(f"{t}/{name}", f"vol{kind.title()}Field", body)
    return case
