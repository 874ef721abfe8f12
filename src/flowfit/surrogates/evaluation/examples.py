"""Single test cases, with the truth beside the prediction, for a reader to look at."""

import numpy as np
import xarray as xr

from flowfit.surrogates.evaluation.errors import Contest, case_errors

SHOWN_FRAMES = 20
WORST_LISTED = 5


def compare_case(contest: Contest, errors: xr.Dataset, number: int) -> xr.Dataset:
    """Return the `inputs`, `truth` and `prediction` of test case `number`, at some of its times."""
    sample = int(np.searchsorted(errors["case"].values, number))
    position, layout = int(errors["position"][sample]), contest.cases.layout
    encoding = contest.fits["generator"].unseen(position).encoding
    times = contest.cases.times(position)
    wanted = encoding.clock.times_at(np.linspace(0, 1, SHOWN_FRAMES))
    case = contest.cases.read(position, np.unique(np.abs(times - wanted[:, None]).argmin(axis=1)))
    length, frames = {"units": layout.length_unit}, ("t", "field", "y", "x")
    # An input is in its parameter's unit, which need not be its field's.
    units = dict(zip(layout.fields, layout.units, strict=True))
    units |= {parameter.channel: parameter.unit for parameter in layout.parameters}
    return xr.Dataset(
        {
            "inputs": (
                ("channel", "y", "x"),
                encoding.lay_out(case.conditions[None]).reshape(-1, *layout.shape),
            ),
            "truth": (frames, np.where(layout.defined, case.fields, np.nan)),
            "prediction": (frames, contest.answers(position, case)[0]),
            "error": case_errors(errors).isel(case=number),
        },
        {
            "t": case.times,
            "field": list(layout.fields),
            "units": ("field", list(layout.units)),
            "channel": list(layout.inputs),
            "channel_units": ("channel", [units.get(name, "") for name in layout.inputs]),
            "x": ("x", layout.x, length),
            "y": ("y", layout.y, length),
        },
        {
            "name": case.name or f"test case {number + 1}",
            "conditions": case.conditions.tolist() if layout.parameters else [],
        },
    )


def ranked_cases(errors: xr.Dataset) -> list[int]:
    """Return the test cases' numbers, from the best to the worst by the RMS over their fields."""
    return np.argsort((case_errors(errors) ** 2).mean("field").values).tolist()


def pick_examples(contest: Contest, errors: xr.Dataset) -> dict[str, list[xr.Dataset]]:
    """Return the `typical` test case, which is the median one, and the `worst` few."""
    ranked = ranked_cases(errors)
    chosen = {"typical": [ranked[len(ranked) // 2]], "worst": ranked[::-1][:WORST_LISTED]}
    return {
        kind: [compare_case(contest, errors, number) for number in numbers]
        for kind, numbers in chosen.items()
    }
