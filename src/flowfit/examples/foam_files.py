"""OpenFOAM's text files: dictionaries, fields, and a plane mesh that is one cell thick."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

THICKNESS = 0.01
"""The mesh's depth in metres. OpenFOAM solves a plane flow in three dimensions."""

Face = tuple[int, int, Sequence[int]]
"""A face's own cell, its neighbour if it has one, and its nodes."""


def write_file(path: Path, text: str, kind: str = "dictionary") -> None:
    """Write `text` under the header of a file of the class `kind`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    header = f"FoamFile\n{{\nversion 2.0;\nformat ascii;\nclass {kind};\nobject {path.name};\n}}\n"
    path.write_text(header + text.replace(";", ";\n") + "\n", "utf-8")


def as_list(items: Iterable[object]) -> str:
    """Return `items` as OpenFOAM lists them."""
    lines = list(map(str, items))
    return "\n".join([str(len(lines)), "(", *lines, ")"])


def write_mesh(
    case: Path,
    nodes: np.ndarray,
    cells: np.ndarray,
    patches: Mapping[str, str],
    patch_at: Callable[[float, float], str],
) -> None:
    """Write anticlockwise polygons as a polyMesh. `patches` maps each name to its type."""
    patches, top = {**patches, "sides": "empty"}, len(nodes)
    faces: dict[str, list[Face]] = {name: [] for name in ("inner", *patches)}
    edges: dict[tuple[int, int], int] = {}
    for cell, ring in enumerate(cells.tolist()):
        faces["sides"] += [(cell, 0, ring[::-1]), (cell, 0, [node + top for node in ring])]
        for start, end in zip(ring, ring[1:] + ring[:1], strict=True):
            if (owner := edges.pop((end, start), None)) is None:
                edges[start, end] = cell
            else:
                faces["inner"].append((owner, cell, (end, start, start + top, end + top)))
    for (start, end), cell in edges.items():
        patch = patch_at(*nodes[[start, end]].mean(axis=0))
        faces[patch].append((cell, 0, (start, end, end + top, start + top)))
    ordered = [face for group in faces.values() for face in sorted(group)]
    starts = np.cumsum([len(group) for group in faces.values()])
    lists: dict[tuple[str, str], Sequence[object]] = {
        ("points", "vectorField"): [f"({x} {y} {z})" for z in (0, THICKNESS) for x, y in nodes],
        ("faces", "faceList"): [f"{len(f)}({' '.join(map(str, f))})" for *_, f in ordered],
        ("owner", "labelList"): [face[0] for face in ordered],
        ("neighbour", "labelList"): [face[1] for face in ordered[: starts[0]]],
        ("boundary", "polyBoundaryMesh"): [
            f"{name}\n{{\ntype {kind};nFaces {len(faces[name])};startFace {start};}}"
            for (name, kind), start in zip(patches.items(), starts, strict=False)
        ],
    }
    for (name, kind), items in lists.items():
        write_file(case / "constant" / "polyMesh" / name, as_list(items), kind)
