"""Model files of the first format, "flowfit surrogate 1". They answer as they always did."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from flowfit.fields.cases import Values
from flowfit.runtime.archive import Arrays, unpack
from flowfit.surrogates.basis.kernel import Kernel, Places
from flowfit.surrogates.cases.encoding import Encoding
from flowfit.surrogates.cases.frames import through_frames
from flowfit.surrogates.domain import Domain
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.models import Answer, Blend, Model
from flowfit.surrogates.surrogate import Surrogate

FORMAT = "flowfit surrogate 1"


@dataclass(frozen=True, eq=False)
class Interpolation:
    """A Gaussian process through scaled `values`, which are (field, knot, case, node)."""

    encoding: Encoding
    domain: Domain
    points: Values
    knots: Values
    values: Values
    lengths: Values
    inverses: Values
    trends: Values | None = None

    def __call__(self, conditions: Values, times: Values, hints: bool = False) -> Answer:
        encoding = self.encoding
        where = self.domain.locate(encoding.encode(conditions))
        scaled = through_frames(self._interpolate, encoding.clock.frames, where, times)
        fields = encoding.decode(conditions, scaled).reshape(len(times), len(self.values), -1)
        return Answer(fields, fields[..., :0])

    def _interpolate(self, where: Values, times: Values) -> Values:
        numbers = np.arange(len(self.knots))
        position = np.interp(self.encoding.clock.read(times), self.knots, numbers)
        hats = np.clip(1 - np.abs(position[:, None] - numbers), 0, None)
        trends, fields = 0 * self.lengths if self.trends is None else self.trends, []
        for k, lengths in enumerate(self.lengths):
            none = 0 * lengths
            kernel = Kernel("matern 5/2", none, np.diag(1 / lengths), none, trends[k], 0)
            weights = kernel(Places(where, where, none), Places(self.points, self.points, none))
            weights = weights @ self.inverses[k]
            fields.append(sum(hats[:, [n]] * weights @ self.values[k, n] for n in numbers))
        return np.hstack(fields)


def migrate(outline: dict[str, Any], arrays: Arrays, classes: dict[str, Any]) -> Surrogate:
    """Return the surrogate of a file that holds its models' parts side by side."""
    classes = classes | {"Interpolation": dict}
    parts = {name: unpack(part, arrays, classes) for name, part in outline.items()}
    weights: dict[str, Any] = {"generator": {}, "discriminator": {}}
    for name, array in arrays.items():
        network, _, key = name.partition(".")
        if network in weights:
            weights[network][key] = torch.from_numpy(array)
    encoding, domain, share = parts["encoding"], parts["domain"], parts["shares"]
    fluidgan = FluidGan.from_archive(encoding=encoding, settings=parts["settings"], **weights)
    models: dict[str, Model] = {"generator": fluidgan}
    shares = {"generator": 1 - share}
    if share.any():
        models["interpolation"] = Interpolation(encoding, domain, **parts["interpolation"])
        shares["interpolation"] = share
    return Surrogate(encoding, domain, Blend(models, shares), fluidgan)
