"""Sweeps as their owners write them."""

import numpy as np
import pandas as pd
import pytest

from flowfit.examples.openfoam_sweep import (
    DENSITY,
    VISCOSITY,
    exact_drag,
    exact_flow,
    write_openfoam_sweep,
)
from flowfit.fields.errors import FlowfitError
from flowfit.formats.listing import list_source
from flowfit.formats.sweeps.conditions import read_conditions
from flowfit.formats.sweeps.sweep import read_sweep
from flowfit.surrogates.asking.template import make_template, write_template
from flowfit.surrogates.cases.reading import read_cases
from flowfit.surrogates.cases.splits import Split

ALONG, ACROSS = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 2, 6), np.linspace(0, 1, 4)))


def sweep(folder, table, *exports):
    (folder / "cases.csv").write_text(table)
    for name, columns in zip("ab", exports, strict=True):
        pd.DataFrame({"x": ALONG, "y": ACROSS} | columns).to_csv(
            folder / f"{name}.csv", index=False
        )
    return read_cases(list_source(folder))


def test_case_numbers_and_remarks_are_no_parameters(tmp_path):
    table = "Run no.,file,speed [mm/s],note\n1,a.csv,5,fine\n2,b.csv,7,2nd try\n"
    cases = sweep(tmp_path, table, {"c": ALONG}, {"c": ACROSS})
    assert [parameter.name for parameter in cases.layout.parameters] == ["speed"]
    write_template(make_template(Split(cases)), tmp_path / "questions")
    template = read_conditions(tmp_path / "questions" / "template.csv")
    assert template["speed"].tolist() == [5, 7] and template.attrs["units"] == {"speed": "mm/s"}


def test_a_vertical_plane_has_its_velocity_in_one_unit(tmp_path):
    plane = {"y": 0, "z [m]": ACROSS, "u [mm/s]": ALONG, "v [mm/s]": 0, "w [m/s]": ACROSS}
    cases = sweep(tmp_path, "file,k\na.csv,1\nb.csv,2\n", plane, plane)
    assert dict(zip(cases.layout.fields, cases.layout.units, strict=True)) == dict.fromkeys(
        "uv", "mm/s"
    )
    np.testing.assert_allclose(cases.read(0).fields.reshape(2, -1), [ALONG, 1000 * ACROSS])


def test_a_unit_that_only_some_cases_state_is_asked_for(tmp_path):
    with pytest.raises(FlowfitError, match=r"c in b\.csv is in no stated unit.*in mol/l"):
        sweep(tmp_path, "file,k\na.csv,1\nb.csv,2\n", {"c [mol/l]": ALONG}, {"c": ALONG})


@pytest.mark.parametrize(
    ("header", "values", "is_parameter"),
    [
        ("dp [Pa]", (1, 2), True),
        ("dP [kPa]", (1.5, 2.5), True),
        ("d_p [um]", (1, 2), True),
        ("ID [mm]", (4, 5), True),
        ("dp", (100, 250), True),
        ("DP", (0, 1), False),
        ("run", (101, 230), False),
    ],
)
def test_a_quantity_is_not_taken_for_a_case_number(tmp_path, header, values, is_parameter):
    table = f"file,k,{header}\na.csv,1,{values[0]}\nb.csv,2,{values[1]}\n"
    cases = sweep(tmp_path, table, {"c": ALONG}, {"c": ACROSS})
    assert len(cases.layout.parameters) == 1 + is_parameter


def test_the_example_of_openfoam_cases_is_read_as_its_exact_flow(tmp_path):
    pytest.importorskip("pyvista")
    case = read_sweep(list_source(write_openfoam_sweep(tmp_path, count=2))).cases[1]
    velocity, _ = exact_flow(*case.parameters.values(), case.geometry.points)
    np.testing.assert_allclose(case.data["u"], velocity.real, atol=0.01 * case.parameters["speed"])
    speed, radius = case.parameters.values()
    turns = np.exp(2j * np.pi * np.arange(32) / 32)
    (wall, pressure), (beside, _) = (
        exact_flow(speed, radius, (r * turns).view(float).reshape(-1, 2))
        for r in (radius, radius + 1e-8)
    )
    stress = VISCOSITY * (beside - wall).real / 1e-8 - pressure * turns.real
    force = DENSITY * stress.mean() * 2 * np.pi * radius
    assert -force == pytest.approx(exact_drag(speed, radius), rel=1e-4)


def test_a_table_that_is_not_utf8_is_refused(tmp_path):
    (tmp_path / "cases.csv").write_bytes("file,gap [µm]\na.csv,1\n".encode("cp1252"))
    with pytest.raises(FlowfitError, match="UTF-8"):
        read_cases(list_source(tmp_path))


def test_a_header_like_a_formula_stays_text_and_is_read_back(tmp_path):
    cases = sweep(tmp_path, "file,=1+1\na.csv,1\nb.csv,2\n", {"c": ALONG}, {"c": ACROSS})
    write_template(make_template(Split(cases)), tmp_path / "questions")
    template = tmp_path / "questions" / "template.csv"
    assert template.read_text().startswith("'=") and list(read_conditions(template)) == ["=1+1"]
