"""Tables as people save them: the clean file's result, or a message that names the cause."""

import flow_files as files
import numpy as np
import pytest
import xarray as xr
from flow_files import DENSITY, DT, PIXEL, TIMES, P, U, V, X, Y, assert_flow, lines, read, write
from hypothesis import given, settings
from hypothesis import strategies as st

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import convert, to_si
from flowfit.formats import limits
from flowfit.formats.settings import Units

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)
ROWS = lines(X, Y, U, V, P)


@SEEDED
@given(
    data=st.data(),
    separator=st.sampled_from([",", ", ", ";", " ; ", "\t", " ", "   "]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Run 5 of 2026-01-02", ""], ['"Tank; é, 20 °C'], ["Re,100"]]),
    order=st.permutations(range(5)),
    rows=st.permutations(range(X.size)),
    traits=st.sets(st.sampled_from(["comma", "bom", "upper", "quotes", "trailing", "padded"])),
)
def test_the_way_a_table_is_saved_does_not_matter(
    tmp_path_factory, data, separator, end, title, order, rows, traits
):
    folder = tmp_path_factory.mktemp("saved")
    rows = rows + data.draw(st.lists(st.sampled_from(rows), max_size=5))
    cells = [list("XYUVP" if "upper" in traits else "xyuvp"), *(ROWS[i].split(",") for i in rows)]
    if "comma" in traits and "," not in separator:
        cells = [[cell.replace(".", ",") for cell in row] for row in cells]
    form = '"{}"' if "quotes" in traits else "{}"
    text = [separator.join(form.format(row[i]) for i in order) for row in cells]
    text = [line + separator * ("trailing" in traits) for line in text]
    text = [f"  {line} " if "padded" in traits else line for line in text]
    for _ in range(2):
        empty = data.draw(st.sampled_from(["", "  ", separator.strip(" ") * 4]))
        text.insert(data.draw(st.integers(1, len(text))), empty)
    text = [*title, *text]
    text[0] = "\ufeff" * ("bom" in traits) + text[0]
    saved = read(write(folder / "saved é.CSV", *text, end=end), density=DENSITY)
    xr.testing.assert_equal(saved, read(files.table(folder), density=DENSITY))


@SEEDED
@given(
    writer=st.sampled_from(
        [files.table, files.fluent, files.comsol, files.pivlab, files.openpiv, files.headerless,
         files.davis_8, files.insight, files.dantec, files.tecplot_points, files.tecplot_blocks,
         files.hdf5, files.mat, files.netcdf]
    ),
    share=st.floats(0, 1),
)  # fmt: skip
def test_a_file_cut_anywhere_gives_right_values_or_our_error(tmp_path_factory, writer, share):
    path = writer(tmp_path_factory.mktemp("cut"))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    in_pixels = writer in (files.openpiv, files.headerless)
    try:
        samples = read(
            path, use_pressure=False, **({"dt": DT, "pixel_size": PIXEL} if in_pixels else {})
        )
    except FlowfitError:
        return
    t = samples["t"].values if "t" in samples else TIMES[0] * ("tecplot" in writer.__name__)
    expected = files.flow(samples["x"].values, samples["y"].values, t)[:2]
    np.testing.assert_allclose([samples["u"], samples["v"]], expected, rtol=2e-5)


@SEEDED
@given(st.text(st.sampled_from('xyuvt 0123456789.,;e-"#%[]()\t\n\n'), max_size=80))
def test_any_text_gives_finite_samples_or_our_error(tmp_path_factory, text):
    path = write(tmp_path_factory.mktemp("text") / "a.txt", "x,y,u,v", "1,2,3,4", text)
    try:
        samples = read(path)
    except FlowfitError as error:
        assert "a.txt" in str(error)
    else:
        assert np.isfinite(samples.to_dataarray()).all()


@pytest.mark.parametrize(
    ("header", "scales"),
    [
        (["X [MM],Y [MM],U [M/S],V [M/S],P [PA]"], (1e3, 1, 1)),
        (["x (µm),y (µm),Vx (mm/s),Vy (mm/s),Static Pressure (kPa)"], (1e6, 1e3, 1e-3)),
        (["x_mm,y_mm,u_mm_per_s,v_mm_s,p_pa"], (1e3, 1e3, 1)),
        (["x / mm,y / mm,u / (m.s-1),v (ms-1),p"], (1e3, 1, 1)),
        (["x [mm],y,u,v [cm/s],p"], (1e3, 100, 1)),
        (["2026,1,2,3,4", "x,z,u,w,p"], (1, 1, 1)),
        (["x,y,u,v,p", "cm,cm,cm/s,cm/s,bar"], (100, 100, 1e-5)),
        (["position,,velocity,,", "x,y,Ux,Uy,p [m^2/s^2]"], (1, 1, 1 / DENSITY)),
        (["X (m),Y (m),Velocity[i] (m/s),Velocity[j] (m/s),Pressure (Pa)"], (1, 1, 1)),
    ],
)
def test_names_and_units(header, scales, tmp_path):
    length, speed, pressure = scales
    rows = lines(X * length, Y * length, U * speed, V * speed, P * pressure)
    assert_flow(read(write(tmp_path / "a.csv", *header, *rows), density=DENSITY), pressure=True)


def test_unusual_names_are_mapped(tmp_path):
    path = write(tmp_path / "a.csv", "East,North,A [m/s],v,u", *lines(X, Y, U, V, 5))
    with pytest.raises(FlowfitError, match=r"no position columns.*East.*columns\.x"):
        read(path)
    assert_flow(read(path, columns={"x": "east", "y": 2, "u": "A [m/s]"}))
    with pytest.raises(FlowfitError, match=r"columns\.u=B is not in a\.csv"):
        read(path, columns={"u": "B"})


def test_speed_and_fluctuations_are_not_components(tmp_path):
    rows = lines(X, Y, 3, 4, 5, U, V)
    assert_flow(read(write(tmp_path / "a.csv", "x,y,U,u',|V|,u,v", *rows)))


def test_derivatives_and_ratios_are_not_components(tmp_path):
    rows = lines(X, Y, 3, 4, 5, 6, U, V)
    assert_flow(read(write(tmp_path / "a.csv", "x,y,ux,uy,vx,u/U,u,v", "# a remark", *rows)))


def test_capital_t_is_a_time_if_all_points_share_it_and_is_otherwise_asked_about(tmp_path):
    rows = [row for t in TIMES for row in lines(X, Y, *files.flow(X, Y, t)[:2], t)]
    assert_flow(read(write(tmp_path / "a.csv", "X,Y,U,V,T", *rows)), 3 * X.size)
    rows = lines(X, Y, U, V, 300 + 1e3 * Y)
    assert "t" not in read(write(tmp_path / "a.csv", "x,y,u,v,T", *rows))
    path = write(tmp_path / "a.csv", "X,Y,U,V,T", *rows)
    with pytest.raises(FlowfitError, match=r"columns\.t=T or columns\.temperature=T"):
        read(path)
    assert "t" in read(path, columns={"t": "T"})
    assert "t" not in read(path, columns={"temperature": "T"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (["x,y,u,v,p", *ROWS], "density"),
        (["x,y,p", *lines(X, Y, P)], "no velocity columns"),
        (["x,y,u,v"], "no rows of numbers"),
        (["x,y,u,v", *lines(X, Y, np.nan, V)], "no valid vector"),
        (["x,y,u,v", "1,2,3,4", "2,2,ca. 3,4"], "'ca. 3' in column u, row 2"),
        (["x;y;u;v", "0,1;2;3;4", "0,2;2;1.003,5;4"], "1.003,5"),
        (["x,y,u,v", *(row.replace(".", ",") for row in lines(X, Y, U, V))], "does not match"),
        (["x,y,u,v,p", '0.1,2,3,4,"1,200.5"'], "1,200.5"),
        (["x y u v", "1 2 3 4", "2 3 4", "3 2 3 4"], "row 2 of the data has fewer"),
        (["x,y,u,v", "1,2,3,4", "1,3,3,4,5", "2,2,3,4"], "line 3 has 5 values"),
        (["x,y,u [kg],v", *lines(X, Y, U, V)], "'kg'.*units.velocity"),
        (["x,y,u,v,Zeit", *lines(X, Y, U, V, 0), *lines(X, Y, V, U, 1)], r"columns\.t"),
        (["x,y,u,u,v", *lines(X, Y, U, V, V)], "2 different columns named u"),
        (["x,y,z,u,v", *lines(X, Y, X * Y, U, V)], r"columns\.w"),
        (lines(X / PIXEL, Y / PIXEL, U, V), "dt and pixel_size.*units.length"),
        (lines(X, Y, 0, U, V, 0), r"columns\.u"),
        (lines(*np.indices(X.shape), Y, X, U, V), r"columns\.u"),
    ],
)
def test_messages(text, message, tmp_path):
    with pytest.raises(FlowfitError, match=f"a.csv.*{message}"):
        read(write(tmp_path / "a.csv", *text))


def test_a_table_cut_inside_its_last_number(tmp_path):
    path = write(tmp_path / "a.csv", "x,y,u,v", *lines(X, Y, U, V, form="{:.5e}"))
    path.write_bytes(path.read_bytes()[:-1])
    assert_flow(read(path), rtol=1e-4)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(FlowfitError, match="ends inside a number"):
        read(path)


def test_decimal_commas_that_begin_late(tmp_path):
    rows = [f"{i}\t1\t0\t0" for i in range(9000)] + ["1\t2\t0,5\t0,25"]
    assert read(write(tmp_path / "a.txt", "x\ty\tu\tv", *rows))["u"].max() == 0.5


def test_a_table_that_is_read_in_chunks(tmp_path):
    index = np.random.default_rng(0).permutation(250_000)
    rows = [f"{i % 500},5; {i // 500},25; {i},125; -1" for i in index]
    rows[200_000:200_000] = ["", "7;7;#N/A;1", ";;;"]
    samples = read(write(tmp_path / "a.csv", "\ufeffTank é", "x; y; u; v", *rows, end="\r\n"))
    np.testing.assert_array_equal(samples["u"], np.arange(250_000) + 0.125)
    np.testing.assert_array_equal(samples["x"], np.arange(250_000) % 500 + 0.5)


def test_bad_rows_are_dropped_and_counted(tmp_path):
    bad = ["1,1,NaN,1,1", "1,2,,1,1", "1,3,#DIV/0!,1,1", "inf,4,1,1,1", "1,5,9.99e9,1,1"]
    samples = read(write(tmp_path / "a.csv", "x,y,u,v,p", *bad, *ROWS), use_pressure=False)
    assert_flow(samples)
    notes = samples.attrs["notes"]
    assert "Read 30 points at 1 time" in notes and "Dropped 5 rows without a number" in notes
    assert "SI was assumed" in notes and "x 0.0016 to 0.0096 m" in notes


@pytest.mark.parametrize("valid", [0, 1])
def test_a_flag_of_either_sense(valid, tmp_path):
    rows = lines(
        X, Y, files.spoiled(U), files.spoiled(V), np.where(files.REJECTED, 1 - valid, valid)
    )
    assert_flow(read(write(tmp_path / "a.csv", "x,y,u,v,mask", *rows)), np.sum(~files.REJECTED))


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("flag", "", "x"), ("outlier", "", "1"), ("status", "ok", "rejected"), ("valid", "yes", "no")],
)
def test_a_flag_in_words_or_left_empty(name, good, bad, tmp_path):
    marks = np.where(files.REJECTED.ravel(), bad, good)
    rows = map(",".join, zip(lines(X, Y, files.spoiled(U, 7), V), marks, strict=True))
    assert_flow(read(write(tmp_path / "a.csv", f"x,y,u,v,{name}", *rows)), np.sum(~files.REJECTED))


def test_placeholders_are_no_values(tmp_path):
    rows = lines(X, Y, files.spoiled(U, -9999), V)
    assert_flow(read(write(tmp_path / "a.csv", "x,y,u,v", *rows)), np.sum(~files.REJECTED))
    rows = lines(X, Y, U, V, files.spoiled(P, 9.99e9))
    pressure = read(write(tmp_path / "a.csv", "x,y,u,v,p", *rows), density=DENSITY)["p"]
    np.testing.assert_allclose(pressure, files.spoiled(P, np.nan).ravel() / DENSITY)


@pytest.mark.parametrize(
    ("name", "values"), [("w", np.nan), ("z", np.nan), ("p", np.nan), ("T (deg C)", 20 + X)]
)
def test_a_column_that_adds_nothing_to_the_flow(name, values, tmp_path):
    assert_flow(read(write(tmp_path / "a.csv", f"x,y,{name},u,v", *lines(X, Y, values, U, V))))


@pytest.mark.parametrize("noise", [1e-15, 1e-7])
def test_round_off_in_coordinates_leaves_the_grid(noise, tmp_path):
    x, y = (X, Y) * (1 + noise * np.random.default_rng(0).uniform(-1, 1, (2, *X.shape)))
    samples = read(write(tmp_path / "a.csv", "x,y,u,v", *lines(x, y, U, V, form="{:.17g}")))
    assert (len(np.unique(samples["x"])), len(np.unique(samples["y"]))) == (files.NX, files.NY)
    np.testing.assert_allclose(samples["u"], U.ravel())


def test_a_boundary_layer_mesh_is_not_mistaken_for_round_off(tmp_path):
    x, y = np.meshgrid([0.0, 1.0], np.geomspace(1e-8, 1, 60))
    assert read(write(tmp_path / "a.csv", "x,y,u,v", *lines(x, y, y, x))).sizes["point"] == 120


def test_many_scattered_rows_come_in_one_order(tmp_path):
    rng = np.random.default_rng(0)
    rows = lines(*rng.random((5, 40_000)))
    a = read(write(tmp_path / "a.csv", "t,x,y,u,v", *rows))
    b = read(write(tmp_path / "b.csv", "t,x,y,u,v", *rng.permutation(rows + rows[:9])))
    xr.testing.assert_equal(a, b)


@pytest.mark.parametrize("header", ["x,y,z,u,v,w", "x,z,y,u,w,v", "y,z,x,v,w,u"])
@pytest.mark.parametrize("layers", [1, 2, 5])
def test_a_2d_case_stored_as_3d(header, layers, tmp_path):
    rows = [row for z in range(layers) for row in lines(X, Y, z * 1e-3, U, V, 1e-20)]
    assert_flow(read(write(tmp_path / "a.csv", header, *rows)))


def test_what_is_not_2d_stays(tmp_path):
    duct = [row for z in (1, 2, 3) for row in lines(X, Y, z, U * z, 0, 0)]
    assert "z" in read(write(tmp_path / "a.csv", "x,y,z,u,v,w", *duct))
    plane = read(write(tmp_path / "a.csv", "x,y,z,u,v,w", *lines(X, Y, 1, U, V, U)))
    assert "w" in plane and "z" not in plane


def test_a_table_is_in_pixels_only_if_it_can_be(tmp_path):
    calibration = {"dt": DT, "pixel_size": PIXEL}
    rows = lines(X / PIXEL, Y / PIXEL, U * DT / PIXEL, V * DT / PIXEL)
    assert_flow(read(write(tmp_path / "a.csv", "x,y,u,v", *rows), **calibration))
    with pytest.raises(FlowfitError, match="not whole pixels"):
        read(files.table(tmp_path), use_pressure=False, **calibration)


def test_a_piv_file_is_in_pixels_only_if_it_can_be(tmp_path):
    calibration = {"dt": DT, "pixel_size": PIXEL}
    for x in (X * 1e3, np.random.default_rng(0).uniform(0, 99, X.shape)):
        with pytest.raises(FlowfitError, match=r"not whole pixels.*units\.length"):
            read(write(tmp_path / "a.txt", *lines(x, Y * 1e3, U, V)), **calibration)
    path = write(tmp_path / "a.txt", *lines(X / PIXEL + 0.3, Y / PIXEL, U, V))
    assert read(path, **calibration)["x"].max() == pytest.approx(X.max() + 0.3 * PIXEL)


def test_pixels_per_second_are_not_divided_by_dt_again(tmp_path):
    path = write(tmp_path / "a.txt", *lines(X / PIXEL, -Y / PIXEL, U / PIXEL, -V / PIXEL))
    with pytest.raises(FlowfitError, match=r"too large for pixels per frame.*px/s"):
        read(path, dt=DT, pixel_size=PIXEL)
    samples = read(path, pixel_size=PIXEL, units=Units(velocity="px/s"))
    np.testing.assert_allclose(np.sort(samples["u"]), np.sort(U.ravel()))


def test_a_table_without_a_pressure_may_have_been_smoothed_by_piv(tmp_path):
    assert read(write(tmp_path / "a.csv", "x,y,u,v", *lines(X, Y, U, V))).attrs["unknown_window"]
    assert "unknown_window" not in read(files.table(tmp_path), use_pressure=False).attrs


@pytest.mark.parametrize("header", ["Points:0,Points:1,U:0,U:1,p", "x,y,U_0,U_1,p_rgh"])
def test_openfoam_s_pressure_in_another_format_is_asked_about(header, tmp_path):
    path = write(tmp_path / "a.csv", header, *lines(X, Y, U, V, P / DENSITY))
    with pytest.raises(FlowfitError, match=r"units\.pressure"):
        read(path, density=DENSITY)
    assert_flow(read(path, density=1), pressure=True)
    assert_flow(read(path, density=DENSITY, units=Units(pressure="m^2/s^2")), pressure=True)


def test_too_many_rows_are_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_POINTS", 20)
    monkeypatch.delattr("pandas.read_csv")
    with pytest.raises(FlowfitError, match=r"about \d\d points, above the limit of 20"):
        read(files.table(tmp_path))


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("5 ms", "s", 5e-3),
        ("5ms", "s", 5e-3),
        ("1/200 s", "s", 5e-3),
        ("1e-3", "s", 1e-3),
        ("0.1083 µm", "m", 0.1083e-6),
        ("41 um/px", "m", 41e-6),
        ("1 g/cm^3", "kg/m^3", 1e3),
        ("1 g/cm³", "kg/m^3", 1e3),
        ("2 cSt", "m^2/s", 2e-6),
        ("3 mbar/mm", "Pa/m", 3e5),
    ],
)
def test_quantities(text, unit, value):
    assert to_si(text, unit, "setting") == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize("text", ["0,5 mm", "5 kg", "1 px", "mm", "1 000 mm", "9**9**9 m", "inf"])
def test_what_is_no_length(text):
    with pytest.raises(FlowfitError, match="pixel_size"):
        to_si(text, "m", "pixel_size")


@pytest.mark.parametrize("unit", ["°C", "DEGC"])
def test_temperatures_have_an_offset(unit):
    np.testing.assert_allclose(convert(np.array([0, 100]), unit, "K", "T"), [273.15, 373.15])
