"""A user's file of questions, to the columns that a surrogate is asked with."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import convert
from flowfit.formats.settings import ReadSettings
from flowfit.formats.sweeps.conditions import read_conditions
from flowfit.formats.sweeps.places import read_geometry
from flowfit.surrogates.asking.questions import FILE, meant_column
from flowfit.surrogates.surrogate import Surrogate


def read_question_table(
    path: Path, surrogate: Surrogate, reading: ReadSettings, say: Callable[[str], None]
) -> dict[str, Any]:
    """Return the table's columns, in the units that the surrogate was trained in."""
    outputs = [output.name for output in surrogate.outputs]
    table, layout, placement = read_conditions(path, outputs), surrogate.layout, surrogate.placement
    units = {parameter.name: parameter.unit for parameter in layout.parameters} | {"t": "s"}
    columns: dict[str, Any] = {}
    if placement and FILE in table:
        files = [path.parent / Path(name.replace("\\", "/")).expanduser() for name in table[FILE]]
        # A table of cases that are yet to be run is a question too, if their mesh is known.
        if placement.morph or any(file.exists() for file in files):
            read = {f: read_geometry(f, placement.reference, reading) for f in dict.fromkeys(files)}
            columns[FILE] = [read[file] for file in files]
    for header in table.columns.difference([*columns, *outputs], False):
        name = meant_column(header, layout)
        if name in columns:
            raise FlowfitError(f"{path.name} has two columns for {name}. Remove one.")
        if name not in units and table[header].dtype.kind != "f":
            say(f"The column {name} holds no numbers, and was not used.")
            continue
        columns[name], stated = table[header].to_numpy(), table.attrs["units"].get(header)
        if stated and units.get(name) == "":
            raise FlowfitError(
                f"{path.name} gives {name} in {stated}, but the training cases stated no unit for "
                "it. Give it as they did, with no unit."
            )
        if stated and name in units and columns[name].dtype.kind == "f":
            columns[name] = convert(columns[name], stated, units[name], f"{name} in {path.name}")
    if not columns:
        raise FlowfitError(f"{path.name} holds no question. Put numbers under its header.")
    return columns
