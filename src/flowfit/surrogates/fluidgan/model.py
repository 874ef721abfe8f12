"""A trained FluidGAN: the generator answers conditions, and the discriminator judges fields."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from flowfit.fields.cases import Values
from flowfit.surrogates.cases.encoding import Encoding
from flowfit.surrogates.cases.frames import through_frames
from flowfit.surrogates.cases.symmetry import turn
from flowfit.surrogates.fluidgan.networks import Discriminator, Generator
from flowfit.surrogates.settings import FluidGanSettings


@dataclass(frozen=True, eq=False)
class FluidGan:
    """Both networks see each sample in its standard orientation."""

    encoding: Encoding
    settings: FluidGanSettings
    generator: torch.nn.Module
    discriminator: torch.nn.Module

    def __call__(self, conditions: Values, times: Values) -> Values:
        """Return the generator's fields as (sample, field, y, x), in physical units."""
        encoding = self.encoding
        inputs = encoding.encode(conditions)
        scaled = through_frames(self._generate, encoding.clock.frames, inputs, times)
        return encoding.decode(conditions, scaled)

    @torch.inference_mode()
    def _generate(self, inputs: Values, times: Values) -> Values:
        orientation, turned = self._orient(inputs)
        fields = self.generator(turned, self._clock(times)).flatten(1).numpy()
        return turn(fields, self.encoding.undo_table[orientation])

    @torch.inference_mode()
    def realism(self, conditions: Values, times: Values, frames: Values) -> Values:
        """Return the discriminator's belief in each node's surroundings, as (sample, y, x)."""
        encoding, layout = self.encoding, self.encoding.layout
        orientation, inputs = self._orient(encoding.encode(conditions))
        fields = turn(encoding.encode_fields(conditions, frames), encoding.field_table[orientation])
        patches = self.discriminator(inputs, self._clock(times), self._on_grid(fields)).sigmoid()
        realism = torch.nn.functional.interpolate(patches, layout.shape, mode="bilinear")
        nodes = layout.defined[0].size
        as_scalar = (np.abs(encoding.undo_table[orientation, :nodes]) - 1) % nodes + 1
        turned_back = turn(realism.flatten(1).numpy(), as_scalar).reshape(-1, *layout.shape)
        return np.where(layout.defined.any(axis=0), turned_back, np.nan)

    def _orient(self, inputs: Values) -> tuple[np.ndarray, Tensor]:
        # Rounded, so that between equal bearings the choice does not hang on a product's last bit.
        orientation = (inputs.astype(float) @ self.encoding.compass).round(4).argmax(axis=1)
        return orientation, self._on_grid(turn(inputs, self.encoding.input_table[orientation]))

    def _clock(self, times: Values) -> Tensor:
        return torch.tensor(self.encoding.clock.read(times), dtype=torch.float32)

    def _on_grid(self, values: Values) -> Tensor:
        return torch.from_numpy(values).view(len(values), -1, *self.encoding.layout.shape)

    def to_archive(self) -> dict[str, Any]:
        """Return the members, with each network as its weights."""
        networks = {"generator": self.generator, "discriminator": self.discriminator}
        return vars(self) | {name: network.state_dict() for name, network in networks.items()}

    @classmethod
    def from_archive(
        cls, encoding: Encoding, settings: FluidGanSettings, **weights: dict[str, Tensor]
    ) -> "FluidGan":
        """Return the inverse of `to_archive`."""
        with torch.random.fork_rng([]):
            networks = [kind(encoding.layout, settings) for kind in (Generator, Discriminator)]
        for network, name in zip(networks, ("generator", "discriminator"), strict=True):
            network.eval().load_state_dict(weights[name])
        return cls(encoding, settings, *networks)
