"""Speed and memory of PIV, beside its peers: python -m benchmarks.bench_piv [row ...]"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import tifffile

from benchmarks import piv_peer
from benchmarks.prescribed import Eddies
from benchmarks.table import Row, run
from flowfit.fields.recording import Recording
from flowfit.flows.particles import Camera, render_pairs, render_sequence
from flowfit.piv.measure import measure_velocity

FLOWS = {"smooth": Eddies(300, 1000, rms=3), "turbulent": Eddies(28, 500, rms=2)}
"""On the second we go on to small windows, which costs most."""
PAIRS = {256: (120, 16), 512: (48, 4), 1024: (24, 2)}
"""Ours and OpenPIV's, for each side: a few seconds. Only ours has a cost for each recording."""
DISTINCT = 12
"""Frames of the long recording, which goes back and forth through them."""


def speed() -> Iterator[Row]:
    """Each program on one core, in CPU seconds: all of them spread pairs over cores alike."""
    warm = render_pairs(FLOWS["turbulent"], Camera(), [0], 1)
    measure_velocity(Recording(warm, "pairs"))
    piv_peer.openpiv(warm)
    for side, (ours, theirs) in PAIRS.items():
        for name, flow in FLOWS.items():
            few = render_pairs(flow, Camera((side, side)), [0, 0], 1)
            pairs = np.tile(few, (ours // 2, 1, 1)).reshape(ours, 2, side, side)
            start = time.process_time()
            velocity = measure_velocity(Recording(pairs.reshape(-1, side, side), "pairs"))
            middle = time.process_time()
            for pair in pairs[:theirs]:
                piv_peer.openpiv(pair)
            own, peers = (
                (middle - start) / ours,
                {"OpenPIV": (time.process_time() - middle) / theirs},
            )
            if piv_peer.PIVTOOLS_PYTHON:
                default = piv_peer.PIVTOOLS_DEFAULT
                peers["pivtools"] = piv_peer.pivtools(pairs[: 2 * theirs], [default])[default][1]
            ratios = (f"{seconds / own:.1f} times {peer}'s" for peer, seconds in peers.items())
            yield (
                f"Pairs per second at {side}², {name} (to {velocity.attrs['window']:.0f} px)",
                ", ".join([f"{1 / own:.1f}", *ratios]),
                "3 times; over 1",
            )


def command(source: Path) -> tuple[float, float]:
    """Return the seconds of the whole command, and the peak bytes of it and its workers."""
    start, peak = time.perf_counter(), 0
    arguments = ["--pipeline=piv", f"--params=source={source},sequencing=consecutive"]
    process = psutil.Popen(
        [sys.executable, "-m", "flowfit", *arguments], cwd=source.parent, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"The run on {source} failed.")
    return time.perf_counter() - start, peak


def recording(count: int) -> Iterator[Row]:
    frames = render_sequence(Eddies(50, 500, rms=2), Camera((1024, 1024)), 0, 1, DISTINCT)
    order = [*range(DISTINCT), *range(DISTINCT - 2, 0, -1)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index, frame in enumerate(frames):
            tifffile.imwrite(folder / f"{index}.tif", frame)
        source = folder / "run"
        source.mkdir()
        for index in range(count):
            os.link(folder / f"{order[index % len(order)]}.tif", source / f"frame{index}.tif")
        seconds, peak = command(source)
        yield (
            f"The command on {count:,} consecutive frames of 1024²",
            f"{seconds:.0f} s, {1e3 * seconds / count:.0f} ms a pair, {peak / 1e9:.2f} GB",
            "Under 2 GB, and no more per pair for more frames",
        )


if __name__ == "__main__":
    run({"speed": speed, "short": partial(recording, 300), "long": partial(recording, 3000)})
