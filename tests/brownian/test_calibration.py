"""Uncertain settings, their part in an interval, and two methods as a check on each other."""

import math
import pickle
from dataclasses import replace

import pytest

from flowfit.fields.errors import FlowfitError
from flowfit.fields.results import Verdict, Viscosity
from flowfit.fields.units import Uncertain, to_si
from flowfit.inference.agreement import combined
from flowfit.inference.calibration import calibrated


def answer(method, value, error, **sensitivity):
    ends = value * (1 - 1.96 * error), value * (1 + 1.96 * error)
    return Viscosity(
        Verdict.IDENTIFIED,
        "",
        kinematic_viscosity=value / 1000,
        interval=(ends[0] / 1000, ends[1] / 1000),
        dynamic_viscosity=value,
        dynamic_interval=ends,
        method=method,
        parts={"noise": error},
        sensitivity=sensitivity,
    )


@pytest.mark.parametrize(
    ("text", "unit", "value", "relative"),
    [
        ("41 um ± 0.5%", "m", 41e-6, 0.005),
        ("1.00 +- 0.02 um", "m", 1e-6, 0.02),
        ("(1.00 +/- 0.02) um", "m", 1e-6, 0.02),
        ("1 um±20 nm", "m", 1e-6, 0.02),
        ("1/24 s ± 0.1 %", "s", 1 / 24, 0.001),
        ("1/2.5 um ± 1%", "m", 0.4e-6, 0.01),
        ("0 ± 10 um", "m", 0, 0),
        ("22 degC ± 3 K", "K", 295.15, 3 / 295.15),
        ("22 ± 3 °C", "K", 295.15, 3 / 295.15),
    ],
)
def test_a_quantity_carries_its_uncertainty(text, unit, value, relative):
    number = pickle.loads(pickle.dumps(to_si(text, unit, "x")))
    assert (number, number.relative) == pytest.approx((value, relative))


@pytest.mark.parametrize("text", ["1 um ±", "1 um ± 2 s", "1 ± 1 ± 1", "1 um ± 2 m", "1 ± -0.1"])
def test_a_malformed_uncertainty_is_refused(text):
    with pytest.raises(FlowfitError, match="x="):
        to_si(text, "m", "x")


def test_calibration_adds_in_quadrature_and_density_only_to_the_converted_viscosity():
    settings = {"pixel_size": Uncertain(1, 0.02), "dt": 1.0, "density": Uncertain(1000, 0.12)}
    wide = calibrated(answer("momentum", 1.0, 0.03, pixel_size=2, dt=-1), settings)
    assert wide.parts == pytest.approx({"noise": 0.03, "calibration of pixel_size": 0.04})
    assert wide.interval[1] * 1000 == pytest.approx(1 + 1.96 * 0.05)
    assert wide.dynamic_interval[1] == pytest.approx(1 + 1.96 * math.hypot(0.05, 0.12))
    assert wide.assumptions[-1].endswith("exact: dt.")


def test_the_narrower_method_leads_unless_they_disagree():
    flow, beads = answer("channel", 1.0, 0.02), answer("brownian", 1.03, 0.01)
    both = combined(flow, beads, {})
    assert (both.method, both.dynamic_viscosity) == ("brownian", 1.03)
    assert both.methods == {"channel": flow, "brownian": beads}
    apart = combined(flow, answer("brownian", 1.2, 0.01), {})
    assert (apart.verdict, apart.dynamic_viscosity) == (Verdict.POOR_FIT, None)
    refused = Viscosity(Verdict.NOT_IDENTIFIABLE, "The flow is parallel.")
    assert replace(combined(refused, beads, {}), methods={}) == beads


def test_a_shared_calibration_that_moves_both_alike_excuses_no_disagreement():
    settings = {"dt": Uncertain(1, 0.2)}
    flow, beads = answer("channel", 1.0, 0.01, dt=1), answer("brownian", 1.2, 0.01, dt=1)
    both = combined(calibrated(flow, settings), calibrated(beads, settings), settings)
    assert both.verdict is Verdict.POOR_FIT
