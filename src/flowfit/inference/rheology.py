"""The parameters of the usual rheological laws, where one fits a measured flow curve."""

from typing import Any

import numpy as np
from scipy.optimize import least_squares

INDEPENDENT = 3
"""A curve counts as this many independent measurements, however many rates it lists."""


def with_laws(curve: dict[str, Any], quantity: str) -> dict[str, Any]:
    """Return `curve` with `power_law` and `carreau`, each None unless it stays inside the band.

    power law   ν = consistency · γ̇^(index − 1)
    Carreau     ν = zero_shear_viscosity · (1 + (time_constant · γ̇)²)^((index − 1)/2)

    Carreau's is None too where its bend lies far from the measured rates, which then do not fix it.
    """
    names = ("shear_rate", quantity, "low", "high")
    rate, value, low, high = (np.log(curve[name]) for name in names)
    margin = (high - low) / 2

    def inside(logs: np.ndarray) -> bool:
        return bool(np.all((low <= logs) & (logs <= high)))

    def carreau(p: np.ndarray) -> np.ndarray:
        return np.asarray(p[0] + (p[2] - 1) / 2 * np.logaddexp(0, 2 * (p[1] + rate)))

    def index_margin(slopes: np.ndarray) -> float:
        """The index comes last. A smooth band holds only a few independent errors."""
        weighted = slopes / margin[:, None]
        return float(
            np.sqrt(np.linalg.pinv(weighted.T @ weighted)[-1, -1] * len(rate) / INDEPENDENT)
        )

    laws: dict[str, Any] = {"power_law": None, "carreau": None}
    slope, level = np.polyfit(rate, value, 1, w=1 / margin)
    if inside(level + slope * rate):
        laws["power_law"] = {
            "consistency": float(np.exp(level)),
            "index": float(slope + 1),
            "index_margin": index_margin(np.vander(rate, 2, increasing=True)),
        }
    best = least_squares(
        lambda p: (carreau(p) - value) / margin, [value[0], -rate.mean(), slope + 1]
    )
    if inside(carreau(best.x)) and rate[0] - 1 < -best.x[1] < rate[-1]:
        laws["carreau"] = {
            "zero_shear_viscosity": float(np.exp(best.x[0])),
            "time_constant": float(np.exp(best.x[1])),
            "index": float(best.x[2]),
            "index_margin": index_margin(best.jac * margin[:, None]),
        }
    return curve | laws
