"""The columns that hold Reynolds stresses, under the names that programs give them."""

import re

from flowfit.fields.samples import STRESSES
from flowfit.formats.columns.names import Index, Roles, key
from flowfit.formats.export import Column

DEVIATIONS = {"u_rms": "uu", "v_rms": "vv", "w_rms": "ww"}
"""Standard deviations of the velocity, each with the stress that is its square."""

STRESS = (
    "(?:r|re|reynolds)?(?:stress|covar|covariance|cov)?r?(?:{a}{b}|{b}{a})(?:reynolds)?"
    "(?:stress|mean|avg|bar)?|{a}p{b}p|(?:.*reynoldsstress|rs?)(?:r?{i}{j})"
    "|(?:turbulenceproperties)?r{n}"
)
"""The names of ⟨a′b′⟩ along the axes i and j, which is component n of VTK's symmetric tensor."""

DEVIATION = "{a}(?:rms|std|stdev|stddev)|(?:rms|std|stdev|stddev|standarddeviation)(?:{a}|v{i})"
"""The names of the standard deviation of the component a, along the axis i."""

RESOLVED_STRESS = "uprime2mean(?:{n}|{i}{j})|resolved{a}{b}(?:reynolds)?stress"
RESOLVED_DEVIATION = "rmse?{i}velocity"
"""Solvers write these two beside both a mean and one instant. They belong to the mean alone."""

TENSOR = ("uu", "vv", "ww", "uv", "vw", "uw")
AXIS = {"u": "x", "v": "y", "w": "z"}


def is_mean(velocity: Column) -> bool:
    """Say whether a velocity is named as a time mean."""
    return "mean" in velocity.name.lower()


def stress_columns(index: Index, roles: Roles) -> Roles:
    """Return the stresses among the columns, and deviations that stand in for missing ones."""
    names = {re.sub(r"['′’<>⟨⟩,*]", "", name): found[0] for name, found in index.items()}
    if "r5" not in names:  # Then r0 and r1 are no tensor's components.
        names = {name: column for name, column in names.items() if not re.match(r"r\d", name)}
    # In a plane of x and z, our v is the file's w.
    own = dict(zip("uvw", "uwv" if key(roles["y"].name) == "z" else "uvw", strict=True))
    found = {}
    for role in (*STRESSES, *DEVIATIONS):
        a, b = sorted(own[letter] for letter in DEVIATIONS.get(role, role))
        forms = (DEVIATION, RESOLVED_DEVIATION) if role in DEVIATIONS else (STRESS, RESOLVED_STRESS)
        form = "|".join(forms[: 1 + is_mean(roles["u"])])
        pattern = re.compile(form.format(a=a, b=b, i=AXIS[a], j=AXIS[b], n=TENSOR.index(a + b)))
        if name := next(filter(pattern.fullmatch, names), None):
            found[role] = names[name]
    return {role: c for role, c in found.items() if DEVIATIONS.get(role) not in found | roles}
