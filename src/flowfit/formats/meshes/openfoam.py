"""An OpenFOAM case, through pyvista: cell values, with the units of each field's dimensions."""

import re
from dataclasses import replace
from pathlib import Path

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import Export
from flowfit.formats.limits import check_points
from flowfit.formats.meshes.vtk import pyvista_for, to_export

PROGRAM = "OpenFOAM"
UNITS = {"t": "s", "Points:0": "m", "Points:1": "m", "Points:2": "m"}

STEADY = re.compile(r"ddtSchemes\s*\{[^}]*\b(steadyState|localEuler|CoEuler|SLTS)\b")
"""The schemes under which a case's times only count iterations towards a steady flow."""


def read(case: Path) -> list[Export]:
    """Return one export for each solved time; for a steady solver, the last iteration."""
    if not (case / "system" / "controlDict").is_file():
        raise FlowfitError(f"The OpenFOAM case {case.name} lacks system/controlDict. Copy it too.")
    steady = STEADY.search(_text(case / "system" / "fvSchemes"))
    decomposed = _is_ahead_in_parts(case)
    mesh_folder = case / ("processor0" if decomposed else "") / "constant" / "polyMesh"
    if not mesh_folder.is_dir():
        raise FlowfitError(f"The OpenFOAM case {case.name} lacks constant/polyMesh. Copy it too.")
    wedge = re.search(r"type\s+wedge", _text(mesh_folder / "boundary"))
    with pyvista_for(case) as pyvista:
        # Given controlDict, the reader needs no .foam file written into the case.
        reader = pyvista.POpenFOAMReader(case / "system" / "controlDict")
        reader.case_type = "decomposed" if decomposed else "reconstructed"
        reader.reader.AddDimensionsToArrayNamesOn()
        reader.cell_to_point_creation = False
        reader.disable_all_patch_arrays()
        reader.enable_patch_array("internalMesh")
        # Time 0 holds the initial guess, which does not obey the equations.
        times = [time for time in reader.time_values if time != 0]
        if not times:
            raise FlowfitError(f"{case.name} holds no time after 0. Run the case first.")
        exports = []
        times = times[-1:] if steady else times
        for time in times:
            reader.set_active_time_value(time)
            mesh = reader.read()["internalMesh"]
            exports.append(to_export(case.name, PROGRAM, mesh, None if steady else time))
            check_points(case.name, exports[0].rows * len(times))
    note = "Only the last iteration was read." if steady else "Time 0, the start, was left out."
    return [
        replace(
            export,
            columns=tuple(replace(c, unit=UNITS.get(c.name, c.unit)) for c in export.columns),
            axisymmetric=bool(wedge),
            notes=(note, *["The fields were read from processor*/."] * decomposed),
        )
        for export in exports
    ]


def _is_ahead_in_parts(case: Path) -> bool:
    """Say whether a parallel run's folders hold times that have not been reconstructed."""

    def times(pattern: str) -> set[str]:
        return {path.parent.name for path in case.glob(pattern + "[0-9]*/[UTp]*")} - {"0"}

    if times("processors[0-9]*/") - times(""):
        raise FlowfitError(
            f"{case.name} holds further times in the collated folder processors*/. Run "
            "reconstructPar."
        )
    return bool(times("processor0/") - times(""))


def _text(path: Path) -> str:
    """Return a dictionary file without its comments."""
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    return re.sub(r"//.*|/\*[\s\S]*?\*/", "", text)
