"""Formats that are not read, each with the way to export from its program."""

from collections.abc import Iterable
from pathlib import Path

from flowfit.fields.errors import FlowfitError

_ADVICE = {
    ".im7 .imx .ims .set": "a DaVis image file. In DaVis, export the images as 16-bit TIFF",
    ".vc7": "a DaVis vector file. In DaVis, export the vectors as text (.txt or .csv)",
    ".cine": "a Phantom recording. In PCC, convert it to 16-bit TIFF",
    ".mraw .cih .cihx": "a Photron recording. In PFV, save it as 16-bit TIFF",
    ".b16 .pcoraw": "a PCO image. In Camware, export it as 16-bit TIFF",
    ".czi .lif .lsm .oib .oir .vsi": "a microscope's file. Open it in Fiji and save it as TIFF",
    ".cr2 .cr3 .nef .arw .dng .heic .gif .webp": "an image in a format that is not read. "
    "Convert it to TIFF or PNG",
    ".mph": "a COMSOL model. In COMSOL, use Results > Export > Data, in the Spreadsheet format",
    ".cas .cas.h5 .dat.h5 .cas.gz .dat.gz .msh": "a Fluent file. "
    "In Fluent, use File > Export > Solution Data, with the file type ASCII",
    ".res .def": "a CFX file. In CFD-Post, use File > Export to write a CSV file",
    ".sim .ccm": "a STAR-CCM+ file. Export an XYZ internal table as CSV",
    ".plt .szplt": "a binary Tecplot file. In Tecplot, use File > Write Data, as ASCII",
    ".cgns .case .encas .exo .xdmf .xmf": "a mesh in a format that is not read. "
    "Open it in ParaView and use File > Save Data to write .vtu or .csv",
    ".series": "a list of VTK files. Name their folder as the source",
    ".xlsx .xls .xlsm .ods": "a spreadsheet. Save the sheet as CSV (UTF-8)",
    ".npy .npz .pkl .pickle .parquet": "a Python data file. Save the arrays as HDF5 or CSV",
    ".zip .gz .tgz .bz2 .xz .tar .7z .rar": "an archive. Unpack it and name the files inside",
}


def advice(path: Path) -> str | None:
    """Return what `path` is and how to export it, if it is in a known format that is not read."""
    name = path.name.lower()
    return next(
        (text for ends, text in _ADVICE.items() if name.endswith(tuple(ends.split()))), None
    )


def refuse_foreign(files: Iterable[Path]) -> None:
    """Refuse the first of `files` that is in such a format."""
    for path in files:
        if text := advice(path):
            raise FlowfitError(f"{path.name} is {text}.")
