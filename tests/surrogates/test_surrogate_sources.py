"""Sweeps as their owners write them."""

import numpy as np
import pandas as pd
import pytest

from flowfit.fields.errors import FlowfitError
from flowfit.formats.listing import list_source
from flowfit.formats.sweeps.conditions import read_conditions
from flowfit.surrogates.cases.reading import read_cases
from flowfit.surrogates.cases.splits import Split
from flowfit.surrogates.question_template import make_template, write_template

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
    plane = {"y": 0, "z": ACROSS, "u [mm/s]": ALONG, "v [mm/s]": 0, "w [m/s]": ACROSS}
    cases = sweep(tmp_path, "file,k\na.csv,1\nb.csv,2\n", plane, plane)
    assert dict(zip(cases.layout.fields, cases.layout.units, strict=True)) == dict.fromkeys(
        "uv", "mm/s"
    )
    np.testing.assert_allclose(cases.read(0).fields.reshape(2, -1), [ALONG, 1000 * ACROSS])


def test_a_unit_that_only_some_cases_state_is_asked_for(tmp_path):
    with pytest.raises(FlowfitError, match=r"c in b\.csv is in no stated unit.*in mol/l"):
        sweep(tmp_path, "file,k\na.csv,1\nb.csv,2\n", {"c [mol/l]": ALONG}, {"c": ALONG})
