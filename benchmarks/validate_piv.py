"""Accuracy of PIV, beside its peers: python -m benchmarks.validate_piv [row ...]"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import io, ndimage

from benchmarks import piv_peer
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
USUAL = Camera((SIDE, SIDE), noise=0.015, out_of_plane=0.04)
CLEAN = Camera((SIDE, SIDE), density=0.07, diameter=2.4, noise=0.002, out_of_plane=0)
FLOWS = {
    "Smooth": Eddies(300, 1000, rms=3, seed=SEED),
    "Jet": Jet(7, half_width=30, centre=(250, 270), angle=-0.5),
    "Eddies to 28 px": Eddies(28, 500, rms=2, seed=SEED + 1),
}
CASES: dict[str, tuple[PlanarFlow, Camera]] = {
    f"{name}, {density} tracers per pixel": (flow, replace(USUAL, density=density))
    for name, flow in FLOWS.items()
    for density in (0.015, 0.04, 0.1)
} | {
    "Eddies to 16 px": (Eddies(16, 300, 1.3, SEED + 2, waves=300), replace(USUAL, density=0.06)),
    "2D turbulence, k⁻³ to 6 px, clean images": (Eddies(6, 250, 1.5, SEED + 3, -3, 0, 300), CLEAN),
    "A slice of 3D turbulence to 14 px, clean images": (
        Eddies(14, 400, 1.4, SEED + 4, tilt=0.6, waves=300),
        CLEAN,
    ),
    "A slice of 3D turbulence to 24 px, noisy images": (
        Eddies(24, 400, 1.5, SEED + 5, tilt=0.6, waves=300),
        replace(USUAL, noise=0.04, out_of_plane=0.1),
    ),
}
MARGIN = 11
"""Every program is judged on its vectors that are at least this many pixels from the edge."""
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


def distance(vectors: piv_peer.Vectors, flow: PlanarFlow, side: int) -> float:
    x, y, u, v = (np.asarray(values, float) for values in vectors)
    inside = (np.minimum(x, y) >= MARGIN) & (np.maximum(x, y) < side - MARGIN)
    return rms(np.subtract((u[inside], v[inside]), flow.velocity(0, x[inside], y[inside])))


def public_pair() -> np.ndarray:
    files = list_source(SHARED / "subpixel_shift" / "disp_108*")
    return np.array(list(open_recording(files).frames))


def pairs() -> Iterator[tuple[str, PlanarFlow, np.ndarray]]:
    for number, (name, (flow, camera)) in enumerate(CASES.items()):
        yield name, flow, render_pairs(flow, camera, [0], 1, SEED + number)
    if SHARED.is_dir():
        yield "The public pair `disp_108`", Linear(108 / 32, -108 / 32), public_pair()


def error() -> Iterator[Row]:
    results = []
    for name, flow, pair in pairs():
        velocity, side = measure_velocity(Recording(pair, "pairs")), pair.shape[1]
        error = errors(velocity, flow)
        valid = np.isfinite(error)
        covered = np.mean((np.abs(error) < velocity["uncertainty"].values)[valid])
        # The peers fill their gaps, so ours take their nearest neighbours' vectors here.
        nearest = ndimage.distance_transform_edt(~valid[0, 0], None, False, True)
        u, v = (velocity[component].values[0][*nearest] for component in "uv")
        ours = distance((*np.meshgrid(velocity["x"], velocity["y"]), u, v), flow, side)
        best = {
            peer: min(distance(vectors, flow, side) for vectors in tries)
            for peer, tries in piv_peer.tuned(pair).items()
        }
        ratio = ours / min(best["OpenPIV"], best["DIS"])
        results.append((ratio, ours / best.get("pivtools", np.nan), valid.mean(), covered))
        peers = ", ".join(f"{peer} {value:.3f}" for peer, value in best.items())
        yield name, f"{ours:.3f} px; {peers}; ratio {ratio:.2f}; {covered:.0%} within σ", ""
    ratio, to_pivtools, valid, covered = np.array(results).T
    means = f"{ratio[: len(CASES)].mean():.2f}; {ratio.mean():.2f} with the public pair"
    yield "Mean ratio to the better of OpenPIV and DIS", means, "0.4"
    if piv_peer.PIVTOOLS_PYTHON:
        spread = f"{to_pivtools.mean():.2f}, at most {to_pivtools.max():.2f}"
        yield "Mean ratio to pivtools", spread, "Under 1"
    yield "Valid vectors, least of these", f"{valid.min():.1%}", "95%"


def scatter() -> Iterator[Row]:
    """The public pair's shift is uniform, but is known only to 0.03 px."""
    if not SHARED.is_dir():
        return
    pair = public_pair()
    ours = measure_velocity(Recording(pair, "pairs")).isel(t=0)
    tries = {"flowfit": [(*np.meshgrid(ours["x"], ours["y"]), ours["u"], ours["v"])]}

    def about_median(vectors: piv_peer.Vectors) -> float:
        return distance(vectors, Linear(*map(np.nanmedian, vectors[2:])), pair.shape[1])

    best = {
        name: min(map(about_median, one)) for name, one in (tries | piv_peer.tuned(pair)).items()
    }
    text = ", ".join(f"{name} {value:.4f}" for name, value in best.items())
    yield "Scatter of `disp_108` about each program's own median, in px", text, ""


def unresolved() -> Iterator[Row]:
    flow = Eddies(4, 400, 1.5, SEED + 6, tilt=0.6, waves=300)
    velocity = measure_velocity(Recording(render_pairs(flow, USUAL, [0], 1, SEED), "pairs"))
    ratio = rms(errors(velocity, flow)) / rms(velocity["uncertainty"].values)
    yield (
        "Error over uncertainty, with eddies smaller than the tracers' spacing",
        f"{ratio:.1f}",
        "",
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
        settings = PivSettings(smallest_window=32, denoise=False)
        velocity = measure_velocity(Recording(frames, "pairs"), settings)
        wave = np.sin(2 * np.pi * velocity["y"] / flow.length)
        kept = float(
            (velocity["u"] * wave).mean() / (wave**2).where(velocity["u"].notnull()).mean()
        )
        yield f"Amplitude kept of a wave {windows} windows long, not denoised", f"{kept:.1%}", ""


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
    wake = open_recording(list_source(SHARED / "karman"), "consecutive")
    raw = measure_velocity(wake, PivSettings(denoise=False))
    jitter = [float(abs(one["u"].diff("t", 2)).median()) for one in (fields["karman"], raw)]
    yield (
        "Median second difference in time of `karman`",
        "{:.3f} px; {:.3f} not denoised".format(*jitter),
        "",
    )
    pivlab = io.loadmat(SHARED / "jet" / "pivlab_result.mat")
    x, y, u, v, kind = (
        np.array(pivlab[name][:, 0].tolist(), float)
        for name in ("x", "y", "u_filt", "v_filt", "typevector_filt")
    )
    height = 2 * fields["jet"].attrs["view_centre"][1] + 1
    ours = fields["jet"].interp(x=x[0, 0] - 1, y=height - y[0, :, 0])
    apart = np.hypot(ours["u"].values - u, ours["v"].values + v)[kind == 1]
    yield "Median distance to PIVlab's vectors of `jet`", f"{np.nanmedian(apart):.3f} px", "0.15"


if __name__ == "__main__":
    run(
        {
            row.__name__: row
            for row in (error, scatter, unresolved, bias, response, noise, recordings)
        }
    )
