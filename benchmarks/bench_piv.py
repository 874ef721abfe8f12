"""Speed and memory of PIV, beside OpenPIV: python -m benchmarks.bench_piv [row ...]"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import tifffile

from benchmarks.piv_peer import openpiv
from benchmarks.prescribed import Eddies
from benchmarks.table import Row, run
from flowfit.fields.recording import Recording
from flowfit.flows.particles import Camera, render_pairs, render_sequence
from flowfit.piv.measure import measure_velocity
from flowfit.runtime.context import Runtime
from flowfit.runtime.executor import open_executor

FLOWS = {"smooth": Eddies(300, 1000, rms=3), "turbulent": Eddies(28, 500, rms=2)}
"""On the second we go on to small windows, which costs most."""
PAIRS = {256: (256, 32), 1024: (48, 6), 2048: (16, 2)}
"""Ours and OpenPIV's, for each side: a few seconds. Only ours has a cost for each recording."""
DISTINCT = 12
"""Frames of the long recording, which goes back and forth through them."""


def speed() -> Iterator[Row]:
    with open_executor() as (executor, workers):
        runtime = Runtime(executor=executor, workers=workers)
        warm = render_pairs(FLOWS["turbulent"], Camera((1024, 1024)), [0], 1)
        measure_velocity(Recording(np.tile(warm, (8 * workers, 1, 1)), "pairs"), runtime=runtime)
        list(runtime.map(openpiv, [warm] * workers))
        for side, (ours, theirs) in PAIRS.items():
            for name, flow in FLOWS.items():
                few = render_pairs(flow, Camera((side, side)), [0, 0], 1)
                frames = [few[k % len(few)] for k in range(2 * ours)]
                start = time.perf_counter()
                velocity = measure_velocity(Recording(frames, "pairs"), runtime=runtime)
                rate = ours / (time.perf_counter() - start)
                pairs = [few[:2], few[2:]] * (max(theirs, workers) // 2)
                start = time.perf_counter()
                list(runtime.map(openpiv, pairs))
                peer = len(pairs) / (time.perf_counter() - start)
                yield (
                    f"Pairs per second at {side}², {name} (to {velocity.attrs['window']:.0f} px)",
                    f"{rate:.1f}, {rate / peer:.1f} times OpenPIV's {peer:.2f}",
                    "3 times",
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


def long() -> Iterator[Row]:
    frames = render_sequence(Eddies(50, 500, rms=2), Camera((1024, 1024)), 0, 1, DISTINCT)
    order = [*range(DISTINCT), *range(DISTINCT - 2, 0, -1)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index, frame in enumerate(frames):
            tifffile.imwrite(folder / f"{index}.tif", frame)
        for count, target in ((300, ""), (3000, "Under 2 GB, and no more per pair")):
            source = folder / f"run{count}"
            source.mkdir()
            for index in range(count):
                os.link(folder / f"{order[index % len(order)]}.tif", source / f"frame{index}.tif")
            seconds, peak = command(source)
            yield (
                f"The command on {count:,} consecutive frames of 1024²",
                f"{seconds:.0f} s, {1e3 * seconds / count:.0f} ms a pair, {peak / 1e9:.2f} GB",
                target,
            )


if __name__ == "__main__":
    run({"speed": speed, "long": long})
