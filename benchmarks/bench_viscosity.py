"""Speed beside the peers: python -m benchmarks.bench_viscosity [step] [wake] [grid]"""

import copy
import os
import time
from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
import xarray as xr

from benchmarks.fluids import filmed
from benchmarks.nested_autograd import NestedNetwork
from benchmarks.table import Row, run
from benchmarks.validate_viscosity import SHARED, WAKE, read
from flowfit.examples import decaying_water
from flowfit.inference.viscosity.fit import Experiment, prepare, smooth
from flowfit.inference.viscosity.measure import measure_viscosity
from flowfit.pinn.problem import columns, pose
from flowfit.pinn.settings import PAPER, PinnSettings
from flowfit.pinn.training import Training, train
from flowfit.pinn.trial import trial
from flowfit.runtime.context import Runtime
from flowfit.runtime.executor import open_executor

CPU = torch.device("cpu")
TRUTH, TOLERANCE, PATIENCE = 0.01, 0.05, 10
Curve = list[tuple[float, float]]
"""Seconds, and ν by then."""


def step() -> Iterator[Row]:
    """Loss, gradients and Adam's update at the paper's sizes, the two ways taking turns."""
    for dimensions in (2, 3):
        training = trial(dimensions)
        train(training, None, range(1), CPU)
        ours = training.restore(None)
        nested = copy.deepcopy(ours)
        nested.network = NestedNetwork(nested.network)
        batch = torch.arange(PAPER.batch)
        ways = [(o, torch.optim.Adam(o.parameters()), []) for o in (ours, nested)]
        for _ in range(9):
            for objective, optimizer, seconds in ways:
                start = time.perf_counter()
                optimizer.zero_grad()
                objective(batch, batch).backward()
                optimizer.step()
                seconds.append(time.perf_counter() - start)
        fast, slow = (1e3 * np.median(seconds[1:]) for *_, seconds in ways)
        size = f"{training.settings.layers} × {training.settings.width}"
        result = f"{fast:.0f} ms beside {slow:.0f} ms: {slow / fast:.1f} times"
        yield f"Step of {size} in {dimensions}D, beside nested autograd", result, "5 times"


def wake() -> Iterator[Row]:
    """Time to 5% from the wake's velocity alone. Ours includes the verdict and starting workers."""
    if not SHARED.is_dir():
        return
    samples = read(WAKE, use_pressure=False)
    start = time.perf_counter()
    with open_executor() as (executor, workers):
        answer = measure_viscosity(
            samples, seed=7, runtime=Runtime(executor=executor, workers=workers)
        )
    ours, found = time.perf_counter() - start, answer.viscosity.kinematic_viscosity
    yield "flowfit, default settings", f"{found / TRUTH - 1:+.1%} after {ours:.0f} s", "5%"
    for name, peer in (("DeepXDE", _deepxde), ("The paper's recipe", _paper)):
        seconds, viscosity = np.transpose(peer(samples, PATIENCE * ours))
        errors = viscosity / TRUTH - 1
        if abs(errors[-1]) < TOLERANCE:
            reached = seconds[np.flatnonzero(abs(errors) >= TOLERANCE)[-1] + 1]
            result = f"5% after {reached:.0f} s: {reached / ours:.1f} times"
        else:
            result = f"Still {errors[-1]:+.0%} after {seconds[-1]:.0f} s: over {PATIENCE} times"
        yield name, result, f"{PATIENCE} times"


def grid() -> Iterator[Row]:
    """The first estimate on gridded vectors, beside a plain regression at each size of support."""
    truth = decaying_water.VISCOSITY
    experiment, settings = Experiment(filmed(904, truth, decaying_water.FRAMES)), PinnSettings()
    start = time.perf_counter()
    fit = smooth(experiment, prepare(experiment, settings), settings, Runtime())
    seconds = time.perf_counter() - start
    yield (
        "flowfit's first estimate",
        f"{fit.estimates[0][1] / truth - 1:+.2%} in {seconds:.1f} s",
        "2% in 5 s",
    )
    table = experiment.samples.to_dataframe().set_index(["t", "y", "x"])
    fields = table.to_xarray().interpolate_na("t", fill_value="extrapolate").fillna(0)
    for share in (0.1, 0.2, 0.4, 0.8):
        start = time.perf_counter()
        error = _regression(fields, share) / truth - 1
        result = f"{error:+.2%} in {time.perf_counter() - start:.2f} s"
        yield f"Weak-form regression, supports of {share:.0%} of each axis", result, ""


def _regression(fields: xr.Dataset, share: float) -> float:
    """Fit the vorticity equation against bumps (1 − s²)⁶. It gives no interval and no verdict."""
    bump, kernels = np.polynomial.Polynomial([1, 0, -1]) ** 6, []
    for axis in "tyx":
        line = fields[axis].values
        reach = share * np.ptp(line) / 2
        s = (line - np.linspace(line[0] + reach, line[-1] - reach, 12)[:, None]) / reach
        kernels.append([bump.deriv(n)(s) * (abs(s) < 1) / reach**n for n in range(4)])

    def weak(values: np.ndarray, *orders: int) -> np.ndarray:
        along = (kernel[n] for kernel, n in zip(kernels, orders, strict=True))
        return np.einsum("tyx,at,by,cx->abc", values, *along, optimize=True).ravel()

    u, v = fields["u"].values, fields["v"].values
    inertia = weak(v, 1, 0, 1) - weak(u, 1, 1, 0) + weak(v * v - u * u, 0, 1, 1)
    inertia += weak(u * v, 0, 0, 2) - weak(u * v, 0, 2, 0)
    viscous = weak(u, 0, 3, 0) + weak(u, 0, 1, 2) - weak(v, 0, 0, 3) - weak(v, 0, 2, 1)
    return float(viscous @ inertia / (viscous @ viscous))


def _paper(samples: xr.Dataset, limit: float) -> Curve:
    """The paper's recipe, with the help of our forward streams."""
    settings, start, snapshot, curve = PAPER.sized(2), time.perf_counter(), None, []
    training = Training(pose(samples, settings, 7), settings, 7)
    for first in count(0, 100):
        snapshot, _ = train(training, snapshot, range(first, first + 100), CPU)
        own = training.restore(snapshot).coefficients.item()
        viscosity = own * training.problem.scales.viscosity
        curve.append((time.perf_counter() - start, viscosity))
        if curve[-1][0] > limit:
            break
    return curve


def _deepxde(samples: xr.Dataset, limit: float) -> Curve:
    """The sizes and optimiser of DeepXDE's documented inverse problem for this wake.

    That example also learns the coefficient of inertia. Here it is given, as it is to flowfit.
    """
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    dde.config.set_random_seed(7)
    viscosity = dde.Variable(0.0)

    def equations(x: torch.Tensor, y: torch.Tensor) -> list[torch.Tensor]:
        def d(field: int, axis: int) -> torch.Tensor:
            return dde.grad.jacobian(y, x, i=field, j=axis)

        def momentum(k: int) -> torch.Tensor:
            laplacian = sum(dde.grad.hessian(y, x, component=k, i=a, j=a) for a in (0, 1))
            convection = y[:, :1] * d(k, 0) + y[:, 1:2] * d(k, 1)
            return d(k, 2) + convection + d(2, k) - viscosity * laplacian

        return [d(0, 0) + d(1, 1), momentum(0), momentum(1)]

    points = columns(samples, ["x", "y", "t"]).astype(np.float32)
    low, high = points.min(0), points.max(0)
    box = dde.geometry.Rectangle(low[:2], high[:2])
    domain = dde.geometry.GeometryXTime(box, dde.geometry.TimeDomain(low[2], high[2]))
    seen = [dde.icbc.PointSetBC(points, columns(samples, [n]), k) for k, n in enumerate("uv")]
    data = dde.data.TimePDE(domain, equations, seen, 700, 200, 100, anchors=points)
    model = dde.Model(data, dde.nn.FNN([3, *[50] * 6, 3], "tanh", "Glorot uniform"))
    start, curve = time.perf_counter(), []

    class Watch(dde.callbacks.Callback):
        def on_epoch_end(self) -> None:
            curve.append((time.perf_counter() - start, viscosity.item()))
            self.model.stop_training = curve[-1][0] > limit

    for rate in (1e-3, 1e-4):
        model.compile("adam", lr=rate, external_trainable_variables=[viscosity], verbose=0)
        model.train(iterations=10_000, callbacks=[Watch()], verbose=0)
    return curve


if __name__ == "__main__":
    run({"step": step, "wake": wake, "grid": grid})
