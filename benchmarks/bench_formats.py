"""Time to read large inputs, beside pandas: python -m benchmarks.bench_formats [row ...]"""

import multiprocessing
import sys
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import tifffile
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.formats.images.recording import open_recording
from flowfit.formats.listing import list_source
from flowfit.formats.samples import read_gridded, read_samples
from flowfit.formats.settings import ReadSettings

ROWS = 10_000_000
REPEATS = 2
DIGITS = 7
"""Short numbers are the hard case: pandas is quickest on them, and our own work stays the same."""


def write_table(path: Path, columns: dict[str, np.ndarray]) -> None:
    """Write numbers in [0, 1) digit by digit, which takes a tenth of the time of `to_csv`."""
    text = np.empty((len(columns["x"]), len(columns), DIGITS + 3), np.uint8)
    text[..., :2], text[..., -1], text[:, -1, -1] = list(b"0."), ord(","), ord("\n")
    for index, values in enumerate(columns.values()):
        whole = (values * 10**DIGITS).astype(np.uint32)
        for digit in range(DIGITS):
            text[:, index, -2 - digit] = whole // 10**digit % 10 + ord("0")
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        text.tofile(file)


def table(folder: Path, layout: str, rows: int = ROWS) -> None:
    rng = np.random.default_rng(0)
    index = rng.permutation(rows) if layout == "shuffled" else np.arange(rows)
    x, y, t = index % 400 / 400, index // 400 % 250 / 250, index // 100_000 / 100
    if layout == "scattered":
        x, y, t = *rng.random((2, rows)), rng.permutation(t)
    u, v, p = rng.random((3, rows))
    write_table(folder / "flow.csv", {"x": x, "y": y, "t": t, "u": u, "v": v, "p": p})


def series(folder: Path) -> None:
    y, x = np.mgrid[:64, :64].reshape(2, -1) / 64
    for index in range(1000):
        write_table(folder / f"field{index}.csv", {"x": x, "y": y, "u": y, "v": x})


def movie(folder: Path) -> None:
    u, x = np.random.default_rng(0).random((1000, 256, 256), np.float32), np.arange(256) * 1e-3
    flow = xr.Dataset(dict.fromkeys("uv", (("t", "y", "x"), u)), {"t": range(1000), "y": x, "x": x})
    flow.to_netcdf(folder / "flow.nc", engine="h5netcdf")


def too_large(folder: Path) -> None:
    table(folder, "grid", 10_000)
    with (folder / "flow.csv").open("r+b") as file:
        file.truncate(20 * 2**30)  # Sparse, so it takes no room.


def images(folder: Path) -> None:
    for index in range(3000):
        tifffile.imwrite(folder / f"frame{index}.tif", shape=(1024, 1024), dtype=np.uint16)


def ours(folder: Path) -> None:
    files = list_source(folder)
    if files[0].suffix == ".tif":
        open_recording(files, "consecutive")
    elif files[0].suffix == ".nc":
        read_gridded(files)
    else:
        read_samples(files, ReadSettings(density=1000))


def refusal(folder: Path) -> None:
    try:
        ours(folder)
    except FlowfitError:
        return
    raise AssertionError("The input was not refused.")


def theirs(folder: Path) -> None:
    for path in list_source(folder):
        pd.read_csv(path)


def timed(function, folder: Path) -> tuple[float, float]:
    """Return the best time in seconds, and the peak memory of this process in GB."""
    with tempfile.TemporaryDirectory() as small:  # Imports are not reading.
        table(Path(small), "grid", 1000)
        ours(Path(small))
    seconds = min(timeit.repeat(lambda: function(folder), number=1, repeat=REPEATS))
    status = Path("/proc/self/status")
    if status.exists():
        return seconds, int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e6
    memory = psutil.Process().memory_info()
    return seconds, getattr(memory, "peak_wset", float("nan")) / 1e9


def measure(function, folder: Path) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(timed, function, folder).result()


THRICE = "at most 3 × pandas"
CASES = {
    "small": ("1 M rows on a grid", lambda f: table(f, "grid", ROWS // 10), ours, theirs, ""),
    "grid": ("10 M rows on a grid", lambda f: table(f, "grid"), ours, theirs, THRICE),
    "shuffled": ("The same, shuffled", lambda f: table(f, "shuffled"), ours, theirs, THRICE),
    "scattered": ("10 M scattered rows", lambda f: table(f, "scattered"), ours, theirs, THRICE),
    "series": ("1,000 files of 4,096 vectors", series, ours, theirs, ""),
    "movie": ("1,000 fields of 256² from NetCDF, onto their grid", movie, ours, None, ""),
    "images": ("Opening and checking 3,000 TIFFs", images, ours, None, ""),
    "refusal": ("Refusing a table of 20 GB", too_large, refusal, None, "quick"),
}


def main(rows: list[str]) -> None:
    print(
        "| Input | Time | Peak memory | `pandas.read_csv` | Ratio | Target |\n" + "|---" * 6 + "|"
    )
    for row in rows or CASES:
        title, write, function, peer, target = CASES[row]
        with tempfile.TemporaryDirectory() as name:
            write(folder := Path(name))
            seconds, memory = measure(function, folder)
            other = measure(peer, folder) if peer else None
        beside = f"{other[0]:.2f} s, {other[1]:.1f} GB | {seconds / other[0]:.2f}" if other else "|"
        print(f"| {title} | {seconds:.2f} s | {memory:.1f} GB | {beside} | {target} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
