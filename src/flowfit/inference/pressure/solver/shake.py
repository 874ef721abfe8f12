"""A camera's vibration, which adds one random velocity to a whole field.

It obeys every equation, and would pass for a pressure gradient that flickers. A real flow that
changes as fast does so in its other long waves too.
"""

import numpy as np

from flowfit.inference.pressure.solver.calculus import Calculus, Field, Mask, transform
from flowfit.inference.pressure.solver.noise import MEDIAN_SQUARE
from flowfit.inference.pressure.solver.spectrum import learn_spectrum, waves, waves_in_time

FEWEST = 8
"""Fields from which a flicker can be told from a flow."""
LONGEST_WAVES = 3
"""The uniform velocity is compared with the others among so many waves along each axis."""
ALONE = 8.0
"""It shakes if it flickers with this many times their median power."""
DRAWS = 4


def find_shake(u: Field, fluid: Mask, on: Calculus) -> tuple[Field, Field] | None:
    """Return the shake of each field, and draws of what is left of it, or None if there is none.

    `u` has its gaps filled. Both results broadcast to it, the second after its leading axis.
    """
    always = fluid.all(0)
    if len(fluid) < FEWEST or not always.any():
        return None
    in_time, rows = waves_in_time(on.lines[0]), [waves(n)[:LONGEST_WAVES] for n in always.shape]
    uniform = u[..., always].mean(-1)
    rest = (u - uniform.reshape(*uniform.shape, *[1] * always.ndim)) * always
    others = transform([in_time, *rows], rest).reshape(*uniform.shape, -1)[..., 1:]
    amplitudes, fast = uniform @ in_time.T, slice(len(fluid) // 3, None)
    noise = np.median(amplitudes[:, fast] ** 2, 1) / MEDIAN_SQUARE
    usual = np.median(others[:, fast] ** 2, (1, 2)) / MEDIAN_SQUARE / always.sum()
    shaken = np.flatnonzero(noise > ALONE * usual + 1e-12)
    if not len(shaken):
        return None
    shake, left = np.zeros_like(uniform), np.zeros((DRAWS, *uniform.shape), np.float32)
    for axis in shaken:
        power = amplitudes[axis] ** 2 / noise[axis]
        spectrum = learn_spectrum(power, on.lines[0])
        flow = spectrum.gain * amplitudes[axis, : len(spectrum.gain)]
        shake[axis] = uniform[axis] - spectrum.to_nodes(flow)
        draws = np.random.default_rng(axis).standard_normal((DRAWS, len(flow)), np.float32)
        left[:, axis] = spectrum.to_nodes(draws * np.sqrt(spectrum.gain * noise[axis]))
    space = (..., *[None] * always.ndim)
    return shake[space], left[space]
