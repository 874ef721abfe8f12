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
from flowfit.surrogates.fluidgan.decoder import Decoder
from flowfit.surrogates.fluidgan.networks import Discriminator, Generator
from flowfit.surrogates.models import Answer
from flowfit.surrogates.settings import FluidGanSettings

GIVEN = 0.3
"""An input channel gives a field's wall values if they are met to this share of its spread."""


@dataclass(frozen=True, eq=False)
class FluidGan:
    """Both networks see each sample in its standard orientation.

    `nudges` are small changes of the scaled inputs, of a kind that the cases show. `decoders` lead
    from the grid to the points of a sweep of exports.
    """

    encoding: Encoding
    settings: FluidGanSettings
    generator: torch.nn.Module
    discriminator: torch.nn.Module
    nudges: Values | None = None
    decoders: tuple[Decoder, ...] = ()

    def __call__(self, conditions: Values, times: Values, hints: bool = False) -> Answer:
        """Return the generator's fields. Hints cost a pass for each nudge, both ways."""
        encoding, count = self.encoding, len(times)
        inputs = asked = encoding.encode(conditions)
        if hints and self.nudges is not None:
            asked = np.concatenate([inputs, *(inputs + n for n in (*self.nudges, *-self.nudges))])
        all_times = np.tile(times, len(asked) // count)
        scaled = through_frames(self._generate, encoding.clock.frames, asked, all_times)
        fields = encoding.decode(conditions, scaled[:count])
        sizes: Values = np.zeros((*fields.shape[:2], 0))
        if len(asked) > count:
            sizes = self._hints(conditions, fields, scaled.reshape(-1, *fields.shape))
        fields = fields.reshape(*fields.shape[:2], -1)
        if self.decoders:
            fields = np.stack([decode(fields[:, k]) for k, decode in enumerate(self.decoders)], 1)
        return Answer(fields, sizes)

    def _hints(self, conditions: Values, fields: Values, scaled: Values) -> Values:
        """Return a constant, how far the walls' given values are missed, and how sharply the answer
        bends and changes under the nudges. The squares single out a bifurcation."""
        layout, sizes = self.encoding.layout, self.encoding.sizes(conditions)
        nodes = layout.defined[0].size
        changes = ((scaled[1:] - scaled[0]) * layout.defined).reshape(2, -1, *sizes.shape, nodes)
        slope = np.square(changes).mean(axis=(0, 1, 4))
        bend = np.square(changes.sum(axis=0)).mean(axis=(0, 3))
        given = self.encoding.lay_out(conditions).reshape(len(fields), -1, *layout.shape)
        walls, missed = layout.defined & ~layout.interior, np.zeros_like(sizes)
        for k, name in enumerate(layout.fields):
            if name in layout.inputs and walls[k].any():
                errors = (fields[:, k] - given[:, layout.inputs.index(name)])[:, walls[k]]
                missed[:, k] = np.sqrt(np.square(errors).mean(axis=1))
        # Walls that are missed by as much as the field varies hold no values of it.
        missed = np.where(missed < GIVEN * sizes, missed, 0)
        everywhere = (missed / np.where(sizes > 0, sizes, 1)).max(axis=1, keepdims=True)
        # Where one field flips, all do, although the nudges may not show it in each.
        flips = bend.max(axis=1, keepdims=True), slope.max(axis=1, keepdims=True) ** 2
        relative = np.broadcast_arrays(1.0, everywhere, bend**0.5, bend, slope, *flips)
        return np.dstack([missed, *(sizes * hint for hint in relative)])

    @torch.inference_mode()
    def _generate(self, inputs: Values, times: Values) -> Values:
        """Average over the orientations that tie, so that symmetric inputs get symmetric fields."""
        bearings = self._bearings(inputs)
        rows, orientation = np.nonzero(bearings == bearings.max(axis=1, keepdims=True))
        turned = self._on_grid(turn(inputs[rows], self.encoding.input_table[orientation]))
        fields = self.generator(turned, self._clock(times[rows])).flatten(1).numpy()
        fields = turn(fields, self.encoding.undo_table[orientation])
        if len(rows) == len(inputs):
            return fields
        ties = np.bincount(rows)
        return np.add.reduceat(fields, np.cumsum(ties) - ties) / ties[:, None].astype(np.float32)

    @torch.inference_mode()
    def realism(self, conditions: Values, times: Values, frames: Values) -> Values:
        """Return the discriminator's belief in each node's surroundings, as (sample, y, x)."""
        encoding, layout = self.encoding, self.encoding.layout
        inputs = encoding.encode(conditions)
        orientation = self._bearings(inputs).argmax(axis=1)
        turned = self._on_grid(turn(inputs, encoding.input_table[orientation]))
        fields = turn(encoding.encode_fields(conditions, frames), encoding.field_table[orientation])
        patches = self.discriminator(turned, self._clock(times), self._on_grid(fields)).sigmoid()
        mode = "bilinear" if layout.z is None else "trilinear"
        realism = torch.nn.functional.interpolate(patches, layout.shape, mode=mode)
        nodes = layout.defined[0].size
        as_scalar = (np.abs(encoding.undo_table[orientation, :nodes]) - 1) % nodes + 1
        turned_back = turn(realism.flatten(1).numpy(), as_scalar).reshape(-1, *layout.shape)
        return np.where(layout.defined.any(axis=0), turned_back, np.nan)

    def _bearings(self, inputs: Values) -> Values:
        # Rounded, so that a tie does not hang on a product's last bit.
        return (inputs.astype(float) @ self.encoding.compass).round(4)

    def _clock(self, times: Values) -> Tensor:
        return torch.tensor(self.encoding.clock.read(times), dtype=torch.float32)

    def _on_grid(self, values: Values) -> Tensor:
        return torch.from_numpy(values).view(len(values), -1, *self.encoding.layout.shape)

    def to_archive(self) -> dict[str, Any]:
        """Return the members, with each network as its weights."""
        networks = {"generator": self.generator, "discriminator": self.discriminator}
        return vars(self) | {name: network.state_dict() for name, network in networks.items()}

    @classmethod
    def from_archive(cls, **members: Any) -> "FluidGan":
        """Return the inverse of `to_archive`."""
        for name, kind in {"generator": Generator, "discriminator": Discriminator}.items():
            with torch.random.fork_rng([]):
                network = kind(members["encoding"].layout, members["settings"]).eval()
            network.load_state_dict(members[name])
            members[name] = network
        return cls(**members)
