"""An OpenFOAM case, through pyvista: cell values, with the units of each field's dimensions."""

import re
from dataclasses import replace
from pathlib import Path

from flowfit.fields.errors import FlowfitError
from flowfit.formats.columns.regime import AXISYMMETRIC
from flowfit.formats.export import Export
from flowfit.formats.limits import check_points
from flowfit.formats.meshes.vtk import pyvista_for, to_export

PROGRAM = "OpenFOAM"


def read(case: Path) -> list[Export]:
    """Return one export for each solved time; for a steady solver, the last iteration."""
    for part in ("system/controlDict", "constant/polyMesh"):
        if not (case / part).exists():
            raise FlowfitError(f"The OpenFOAM case {case.name} lacks {part}. Copy the whole case.")
    steady = re.search(r"default\s+steadyState", _text(case / "system" / "fvSchemes"))
    wedge = re.search(r"type\s+wedge", _text(case / "constant" / "polyMesh" / "boundary"))
    with pyvista_for(case) as pyvista:
        # Given controlDict, the reader needs no .foam file written into the case.
        reader = pyvista.OpenFOAMReader(case / "system" / "controlDict")
        reader.reader.AddDimensionsToArrayNamesOn()
        reader.cell_to_point_creation = False
        reader.disable_all_patch_arrays()
        reader.enable_patch_array("internalMesh")
        # Time 0 holds the initial guess, which does not obey the equations.
        times = [time for time in reader.time_values if time != 0]
        if not times:
            raise FlowfitError(
                f"{case.name} holds no time after 0. Run the case, and reconstructPar if it ran "
                "in parallel."
            )
        exports = []
        for time in times[-1:] if steady else times:
            reader.set_active_time_value(time)
            mesh = reader.read()["internalMesh"]
            exports.append(to_export(case.name, PROGRAM, mesh, None if steady else time))
            check_points(case.name, exports[0].rows * (1 if steady else len(times)))
    note = "Only the last iteration was read." if steady else "Time 0, the start, was left out."
    return [
        replace(
            export,
            columns=tuple(
                replace(c, unit={"t": "s"}.get(c.name, "m" if i < 3 else c.unit))
                for i, c in enumerate(export.columns)
            ),
            not_laminar_planar=AXISYMMETRIC if wedge else None,
            notes=(note,),
        )
        for export in exports
    ]


def _text(path: Path) -> str:
    """Return a dictionary file without its comments."""
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    return re.sub(r"//.*|/\*[\s\S]*?\*/", "", text)
