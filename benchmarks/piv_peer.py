"""The programs that PIV is compared with. Each returns x, y, u and v in our axes."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

Vectors = Sequence[np.ndarray]

OPENPIV_DEFAULT = (64, 32, 16)
PASSES = [
    *((64, window, window) for window in (64, 48, 32)),
    *((64, 32, window, window) for window in (24, 16)),
    *((64, 32, 16, window, window) for window in (12, 8)),
    OPENPIV_DEFAULT,
]
WARPS = ("cubic", "lanczos")
PIVTOOLS_DEFAULT = "cubic 128 64 32 16"
PIVTOOLS_PYTHON = os.environ.get("PIVTOOLS_PYTHON")
"""The Python of an environment with `pip install pivtools`."""


def openpiv(pair: np.ndarray, passes: Sequence[int] = OPENPIV_DEFAULT) -> Vectors:
    """Return the vectors of `windef.simple_multipass`."""
    from openpiv import windef

    settings = windef.PIVSettings()
    settings.windowsizes, settings.num_iterations = tuple(passes), len(passes)
    settings.overlap = tuple(window // 2 for window in passes)
    with warnings.catch_warnings():
        x, y, u, v, _ = windef.simple_multipass(pair[0], pair[1], settings)
    return x - 0.5, y - 0.5, u, v  # It counts from the pixels' edges.


def dis(pair: np.ndarray) -> Iterator[Vectors]:
    """Yield OpenCV's DIS flow at full resolution, for each of 30 settings and smoothings."""
    import cv2

    a, b = np.rint((pair - pair.min()) * (255 / np.ptp(pair))).astype(np.uint8)
    nodes = np.mgrid[: len(a) : 4, : len(a.T) : 4]
    for patch, refinements in product((8, 12, 20), (0, 10)):
        engine = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        engine.setFinestScale(0)
        engine.setPatchSize(patch)
        engine.setPatchStride(patch // 4)
        engine.setVariationalRefinementIterations(refinements)
        flow = engine.calc(a, b, None)
        for sigma in (0, 1.5, 3, 6, 12):
            right, down = np.moveaxis(
                cv2.GaussianBlur(flow, (0, 0), sigma) if sigma else flow, 2, 0
            )
            # Its vectors belong to the first frame, so they move to the middle of the pair.
            right, down = right[*nodes], down[*nodes]
            yield nodes[1] + right / 2, len(a) - 1 - nodes[0] - down / 2, right, -down


def pivtools(pairs: np.ndarray, choices: Sequence[str]) -> dict[str, tuple[list[Vectors], float]]:
    """Return, for each choice of warp and passes, each pair's vectors and its CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "pairs.npy"), pairs)
        command = [PIVTOOLS_PYTHON, "-I", Path(__file__).with_name("pivtools_run.py"), folder]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        subprocess.run([*command, *choices], env=one_thread, check=True, capture_output=True)
        found = dict(np.load(Path(folder, "vectors.npz")))
    top = pairs.shape[2] - 1
    return {
        choice: (
            [(x, top - y, u, -v) for x, y, u, v in found[choice]],
            float(found[f"{choice} seconds"]),
        )
        for choice in choices
    }


def tuned(pair: np.ndarray) -> dict[str, Iterable[Vectors]]:
    """Return each peer's vectors at all of its settings that are tried."""
    tries = {"OpenPIV": (openpiv(pair, passes) for passes in PASSES), "DIS": dis(pair)}
    if PIVTOOLS_PYTHON:
        choices = [" ".join(map(str, [warp, *passes])) for warp, passes in product(WARPS, PASSES)]
        found = pivtools(pair[None], [PIVTOOLS_DEFAULT, *choices])
        tries["pivtools"] = (vectors for [vectors], _ in found.values())
    return tries
