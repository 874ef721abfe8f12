"""The head of `viscosity.html`, whatever the method: the answer, and what it rests on."""

from collections.abc import Mapping

import numpy as np

from flowfit.fields.results import Verdict, Viscosity
from flowfit.reports.page import Advice, Section, Table

REFUSALS = {
    Verdict.NOT_IDENTIFIABLE: "These data do not determine the viscosity (not_identifiable).",
    Verdict.POOR_FIT: "These data do not fit the model, so they give no viscosity (poor_fit).",
}
CALIBRATION = "The uncertainty that was given with this setting.", "Calibrate it more closely."
LAWS = {
    "power_law": "A power law fits: index {index:.2f} ± {index_margin:.2f}, "
    "consistency {consistency:.4g} in SI.",
    "carreau": "Carreau's law fits, with zero-shear viscosity {zero_shear_viscosity:.4g} in SI, "
    "time constant {time_constant:.3g} s and index {index:.2f} ± {index_margin:.2f}.",
}


def digits(value: float) -> str:
    """Return four digits, in a form that any program parses."""
    return f"{value:#.4g}" if 0.1 <= abs(value) < 1000 else f"{value:.3e}"


def curve_quantity(curve: Mapping[str, object]) -> tuple[str, str]:
    """Return the key and the unit of the viscosity that a flow curve's band belongs to."""
    return (
        ("kinematic_viscosity", "m²/s")
        if "kinematic_viscosity" in curve
        else ("dynamic_viscosity", "Pa·s")
    )


def answer_sentence(viscosity: Viscosity) -> str:
    """Return the numbers with their units, the measured one first, or else the verdict."""
    sentences = [REFUSALS.get(viscosity.verdict) or _numbers(viscosity)]
    if viscosity.friction and viscosity.friction_interval:
        margin = np.ptp(viscosity.friction_interval) / 2
        sentences.append(
            f"The flow also feels a friction of {viscosity.friction:.3g} ± {margin:.2g} 1/s."
        )
    return " ".join([*sentences, *viscosity.assumed])


def highlights(viscosity: Viscosity) -> dict[str, object]:
    """Return the figures that stand under the answer."""
    shown: dict[str, object] = {"Verdict": str(viscosity.verdict)}
    intervals = {
        "95% interval [m²/s]": viscosity.interval,
        "95% interval [Pa·s]": viscosity.dynamic_interval,
        "Friction [1/s]": viscosity.friction_interval,
    }
    return shown | {
        name: " to ".join(map(digits, ends)) for name, ends in intervals.items() if ends
    }


def grounds(viscosity: Viscosity, explanations: Mapping[str, tuple[str, str]]) -> Section:
    """Return the reason and the assumptions; with an answer, also the parts of its interval.

    `explanations` give each part a plain sentence and its remedy.
    """
    assumptions, methods = " ".join(viscosity.assumptions), []
    if viscosity.methods:
        rows = [
            [name, _numbers(one) if one.verdict not in REFUSALS else one.reason]
            for name, one in viscosity.methods.items()
        ]
        methods = [Table(["Method", "Result"], rows, "The methods check each other.")]
    if viscosity.verdict in REFUSALS:
        return Section(
            "Why", [Advice(viscosity.reason), *methods, f"What was assumed: {assumptions}"]
        )
    whole = "band at the median rate" if viscosity.flow_curve else "interval"
    parts = Table(
        ["Source of error", "Standard error", "What it is", "To lower it"],
        [
            [
                name[0].upper() + name[1:],
                f"{size:.2%}",
                *explanations.get(
                    name, CALIBRATION if name.startswith("calibration") else ("", "")
                ),
            ]
            for name, size in sorted(viscosity.parts.items(), key=lambda part: -part[1])
        ],
        f"The {whole} is 1.96 times the root of the sum of their squares.",
    )
    moves = [[name, f"{change:+.2f}%"] for name, change in viscosity.sensitivity.items()]
    if viscosity.interval and viscosity.dynamic_interval and viscosity.method == "momentum":
        share = viscosity.sensitivity.get("density", 0.0)
        moves.append(["density, for the dynamic viscosity", f"{1 + share:+.2f}%"])
    elif viscosity.interval and viscosity.dynamic_interval:
        moves.append(["density, for the kinematic viscosity", "-1.00%"])
    calibration = Table(
        ["If this is 1% larger", "the viscosity moves by"],
        moves,
        "Calibration enters the interval only where a setting is given with its uncertainty.",
    )
    curve = viscosity.flow_curve or {}
    laws = [text.format(**curve[law]) for law, text in LAWS.items() if curve.get(law)]
    return Section(
        "What the answer rests on",
        [viscosity.reason, *laws, assumptions, *methods, parts, calibration],
    )


def _numbers(viscosity: Viscosity) -> str:
    if curve := viscosity.flow_curve:
        (name, unit), rates = curve_quantity(curve), curve["shear_rate"]
        return (
            f"The fluid is not Newtonian (non_newtonian): its {name.replace('_', ' ')} goes from "
            f"{digits(curve[name][0])} {unit} at a shear rate of {rates[0]:.3g} 1/s to "
            f"{digits(curve[name][-1])} {unit} at {rates[-1]:.3g} 1/s."
        )
    kinds = [
        ("kinematic", viscosity.kinematic_viscosity, viscosity.interval, "m²/s"),
        ("dynamic", viscosity.dynamic_viscosity, viscosity.dynamic_interval, "Pa·s"),
    ]
    stated = " and the ".join(
        f"{kind} viscosity is {digits(value)} {unit} ± {np.ptp(interval) / 2 / value:.1%}"
        for kind, value, interval, unit in (
            kinds if viscosity.method == "momentum" else kinds[::-1]
        )
        if value and interval
    )
    return f"The {stated}, with 95% confidence."
