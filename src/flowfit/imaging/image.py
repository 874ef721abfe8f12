"""A frame as the filters take it."""

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]
Where = NDArray[np.bool_]

TINY = 1e-20
"""Added to a denominator that a blank image makes zero."""
