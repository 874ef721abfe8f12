"""Accuracy of PIV, beside OpenPIV and PIVlab: python -m benchmarks.validate_piv [row ...]"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import io

from benchmarks.piv_peer import openpiv
from benchmarks.prescribed import Eddies, Jet, Linear
from benchmarks.table import Row, run
from flowfit.fields.recording import Recording
from flowfit.flows.flow import Array, PlanarFlow
from flowfit.flows.particles import Camera, render_pairs
from flowfit.formats.images.recording import open_recording
from flowfit.formats.listing import list_source
from flowfit.piv.measure import measure_velocity
from flowfit.piv.settings import PivSettings

SHARED = Path(__file__).parents[2] / "shared" / "data" / "piv"
SIDE = 512
SEED = 900
FLOWS = {
    "smooth": Eddies(300, 1000, rms=3, seed=SEED),
    "sheared": Jet(7, half_width=30, centre=(250, 270), angle=-0.5),
    "turbulent": Eddies(28, 500, rms=2, seed=SEED + 1),
}
DENSITIES = (0.015, 0.04, 0.1)
RECORDINGS = {
    "jet": "pairs",
    "karman": "consecutive",
    "subpixel_shift": "pairs",
    "micro/Y4*": "pairs",
    "micro/bacteria*": "pairs",
}


def errors(velocity: xr.Dataset, flow: PlanarFlow) -> Array:
    truth = flow.velocity(0, *np.meshgrid(velocity["x"], velocity["y"]))
    return np.array([velocity["u"] - truth[0], velocity["v"] - truth[1]])


def rms(values: Array) -> float:
    return float(np.sqrt(np.nanmean(np.square(values))))


def error() -> Iterator[Row]:
    results = []
    for number, (name, flow) in enumerate(FLOWS.items()):
        for density in DENSITIES:
            camera = Camera((SIDE, SIDE), density=density, noise=0.015, out_of_plane=0.04)
            frames = render_pairs(flow, camera, [0, 0], 1, SEED + number)
            velocity = measure_velocity(Recording(frames, "pairs"))
            ours = errors(velocity, flow)
            peer = [
                np.subtract((u, v), flow.velocity(0, x, y))
                for x, y, u, v in map(openpiv, frames.reshape(-1, 2, SIDE, SIDE))
            ]
            ring = np.ones(ours.shape[2:], bool)
            ring[1:-1, 1:-1] = False
            valid = np.isfinite(ours)
            covered = np.mean((np.abs(ours) < velocity["uncertainty"].values)[valid])
            edge = rms(ours[..., ring]) / rms(ours[..., ~ring])
            results.append((rms(ours), rms(np.array(peer)), valid.mean(), covered, edge))
            yield (
                f"RMS error: {name}, {density} tracers per pixel",
                f"{rms(ours):.3f} px in {velocity.attrs['window']:.0f} px windows; "
                f"OpenPIV {results[-1][1]:.3f}",
                "",
            )
    ours, peer, valid, covered, edge = np.array(results).T
    yield (
        "Their mean",
        f"{ours.mean():.3f} px, {ours.mean() / peer.mean():.2f} of OpenPIV's {peer.mean():.3f}",
        "At most 0.5 of it",
    )
    yield "Valid vectors, least of these", f"{valid.min():.1%}", "95%"
    yield "Errors within one sigma", f"{covered.min():.0%} to {covered.max():.0%}", "60% to 80%"
    yield (
        "Error of the outer ring over the interior's",
        f"{edge.min():.2f} to {edge.max():.2f}",
        "1",
    )


def bias() -> Iterator[Row]:
    for diameter in (1.5, 2.0, 3.0):
        worst = 0.0
        for number, fraction in enumerate(np.arange(0, 1, 0.125)):
            flow = Linear(3 + fraction, -fraction)
            frames = render_pairs(flow, Camera(diameter=diameter), [0] * 4, 1, SEED + number)
            mean = np.nanmean(errors(measure_velocity(Recording(frames, "pairs")), flow), (1, 2, 3))
            worst = max(worst, np.abs(mean).max())
        yield (
            f"Largest bias over sub-pixel shifts, {diameter} px tracers",
            f"{worst:.4f} px",
            "0.01",
        )


@dataclass(frozen=True)
class Wave:
    length: float

    def velocity(self, t: float, x: Array, y: Array) -> tuple[Array, Array]:
        return np.sin(2 * np.pi * y / self.length), 0 * x


def response() -> Iterator[Row]:
    for windows in (4, 8):
        flow = Wave(32 * windows)
        frames = render_pairs(flow, Camera(), [0] * 16, 1, SEED)
        velocity = measure_velocity(Recording(frames, "pairs"), PivSettings(smallest_window=32))
        wave = np.sin(2 * np.pi * velocity["y"] / flow.length)
        kept = float(
            (velocity["u"] * wave).mean() / (wave**2).where(velocity["u"].notnull()).mean()
        )
        yield f"Amplitude kept of a wave {windows} windows long", f"{kept:.1%}", ""


def noise() -> Iterator[Row]:
    white = np.random.default_rng(SEED).integers(0, 256, (8, SIDE, SIDE))
    cases = {"pure noise": white}
    for density in (0.005, 0.04):
        pairs = render_pairs(Linear(), Camera((SIDE, SIDE), density=density), [0] * 8, 1, SEED)
        cases[f"unrelated frames, {density} tracers per pixel"] = pairs[::2]
    for name, frames in cases.items():
        rejected = float(measure_velocity(Recording(frames, "pairs"))["u"].isnull().mean())
        yield f"Rejected of {name}", f"{rejected:.1%}", "99%"


def measured(name: str) -> xr.Dataset:
    return measure_velocity(open_recording(list_source(SHARED / name), RECORDINGS[name]))


def recordings() -> Iterator[Row]:
    if not SHARED.is_dir():
        yield "Real recordings", "Skipped: they are not at ../shared/data/piv", ""
        return
    fields = {name: measured(name) for name in RECORDINGS}
    for name, velocity in fields.items():
        yield f"Valid vectors of `{name}`", f"{float(velocity['u'].notnull().mean()):.1%}", ""
    pivlab = io.loadmat(SHARED / "jet" / "pivlab_result.mat")
    x, y, u, v, kind = (
        np.array(pivlab[name][:, 0].tolist(), float)
        for name in ("x", "y", "u_filt", "v_filt", "typevector_filt")
    )
    height = 2 * fields["jet"].attrs["view_centre"][1] + 1
    ours = fields["jet"].interp(x=x[0, 0] - 1, y=height - y[0, :, 0])
    distance = np.hypot(ours["u"].values - u, ours["v"].values + v)[kind == 1]
    yield "Median distance to PIVlab's vectors of `jet`", f"{np.nanmedian(distance):.3f} px", "0.15"


if __name__ == "__main__":
    run({row.__name__: row for row in (error, bias, response, noise, recordings)})
