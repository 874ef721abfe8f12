"""What every flow with a known answer offers."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class PlanarFlow(Protocol):
    """A 2D flow in SI, with x to the right and y up."""

    def velocity(self, t: float, x: Array, y: Array, /) -> tuple[Array, ...]:
        """Return u and v at the points (x, y) at the time t."""
        ...
