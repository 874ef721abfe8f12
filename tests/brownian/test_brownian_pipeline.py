"""`kedro run --pipeline=brownian`, and the beads within `piv_viscosity`."""

import json

import pytest
import tifffile

from flowfit.examples import diffusing_beads, microchannel

BEADS = "beads.diameter=1 um,temperature=22 degC ± 3 K"


def result(outcome, study):
    folder = outcome.data / "08_reporting" / study
    return json.loads((folder / "viscosity.json").read_text()), (
        folder / "viscosity.html"
    ).read_text("utf-8")


def test_the_built_in_example(flowfit):
    answer, page = result(flowfit("--pipeline=brownian"), "demo")
    assert (answer["verdict"], answer["method"]) == ("identified", "brownian")
    assert answer["dynamic_viscosity"] == pytest.approx(diffusing_beads.VISCOSITY, rel=0.12)
    assert page.count("<img") == 2


def test_a_real_recording_agrees_with_trackpy(flowfit, shared_data):
    source = f"source={shared_data / 'beads' / 'bulk_water.tif'},dt=1/24 s,pixel_size=1/2.85 um"
    answer, page = result(
        flowfit("--pipeline=brownian", f"--params={source},{BEADS}"), "bulk_water"
    )
    assert answer["diffusivity"] == pytest.approx(0.41e-12, rel=0.06)
    assert answer["parts"]["calibration of temperature"] == pytest.approx(3 / 295.15)
    assert answer["kinematic_viscosity"] is None
    assert "Calibration of temperature" in page


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("dt=1 s,pixel_size=1 um", "needs beads.diameter and temperature"),
        (BEADS, "needs dt and pixel_size"),
        ("temperature=22", "as in 23 degC"),
        ("beads.diameter=1", "as in 1 um"),
        (f"{BEADS},dt=5 ms,pixel_size=1 um,exposure=2", "does not fit between frames"),
    ],
)
def test_what_is_missing_is_asked_for(flowfit, tmp_path, settings, words):
    tifffile.imwrite(film := tmp_path / "film.tif", diffusing_beads.frames(0, 5))
    outcome = flowfit("--pipeline=brownian", f"--params=source={film},{settings}", check=False)
    assert outcome.exit_code == 1
    assert words in outcome.output


def test_beads_decide_what_a_parallel_flow_cannot(flowfit, tmp_path):
    tifffile.imwrite(film := tmp_path / "chip.tif", microchannel.frames(3, 60, confocal=True))
    given = f"source={film},sequencing=consecutive,dt=5 ms,pixel_size=0.1083 um,piv.max_pairs=4"
    outcome = flowfit("--pipeline=piv_viscosity", f"--params={given},{BEADS}")
    answer, page = result(outcome, "chip")
    assert (answer["verdict"], answer["method"]) == ("identified", "brownian")
    assert answer["dynamic_viscosity"] == pytest.approx(microchannel.VISCOSITY, rel=0.1)
    assert answer["methods"]["momentum"]["kinematic_viscosity"] is None
    assert "Do the beads diffuse?" in page
