"""What can be set for the surrogate. The paper's recipe and the fast one differ only here."""

import math
from dataclasses import dataclass, field
from typing import Literal

from flowfit.fields.cases import MOST_NODES
from flowfit.fields.errors import FlowfitError
from flowfit.fields.ranges import check_ranges

Symmetry = Literal["mirror_x", "mirror_y", "diagonal"]

WIDEST = 4096
MOST_LEVELS = 8


def _require_widths(widths: tuple[int, ...], group: str) -> None:
    if not 1 <= len(widths) <= MOST_LEVELS:
        raise FlowfitError(f"{group}.widths lists {len(widths)} widths. Give 1 to {MOST_LEVELS}.")


@dataclass(frozen=True)
class GeneratorSettings:
    """The U-Net."""

    widths: tuple[int, ...] = (16,)
    core: int = 192
    blocks: int = 6
    dropout: float = 0.0

    def __post_init__(self) -> None:
        group = "fluidgan.generator"
        _require_widths(self.widths, group)
        check_ranges(
            self, group, widths=(1, WIDEST), core=(1, WIDEST), blocks=(0, 64), dropout=(0, 0.9)
        )


@dataclass(frozen=True)
class DiscriminatorSettings:
    """The PatchGAN, and its part in training."""

    widths: tuple[int, ...] = (32, 32)
    learning_rate: float = 1e-2
    weight: float = 1e-3
    every: int = 2
    share: float = 0.125
    mismatches: bool = True

    def __post_init__(self) -> None:
        group = "fluidgan.discriminator"
        _require_widths(self.widths, group)
        check_ranges(
            self,
            group,
            widths=(1, WIDEST),
            learning_rate=(1e-9, 1),
            weight=(0, 1000),
            every=(1, 1000),
            share=(0.001, 1),
        )


@dataclass(frozen=True)
class FluidGanSettings:
    """The group `fluidgan`; conf/base/parameters_fluidgan.yml explains each setting."""

    steady: bool = False
    cases: int = 1500
    test_cases: int = 200
    frames: int = 24
    augment: bool = True
    outputs: tuple[str, ...] = ()
    grid: tuple[int, ...] = ()
    imposed: dict[str, str] = field(default_factory=dict)
    symmetries: tuple[Symmetry, ...] = ()
    steps: int = 2400
    batch: int = 256
    optimiser: Literal["soap", "adam"] = "soap"
    learning_rate: float = 8e-3
    anneal: bool = True
    log_time: bool = True
    normalise: bool = False
    bfloat16: bool = True
    blend: bool = True
    extrapolate: bool = False
    generator: GeneratorSettings = GeneratorSettings()
    discriminator: DiscriminatorSettings = DiscriminatorSettings()

    def __post_init__(self) -> None:
        check_ranges(
            self,
            "fluidgan",
            cases=(4, 1_000_000),
            test_cases=(2, 100_000),
            frames=(2, 601),
            grid=(4, MOST_NODES // 4),
            steps=(1, 10**9),
            batch=(1, 16_384),
            learning_rate=(1e-9, 1),
        )
        if self.grid and (len(self.grid) not in (2, 3) or math.prod(self.grid) > MOST_NODES):
            raise FlowfitError(
                f"fluidgan.grid is {self.grid}. Give the nodes along x, y and any z, such as "
                f"`96 32`, with at most {MOST_NODES:,} in all."
            )

    def refuse_export_settings(self, source: str) -> None:
        """Refuse the settings that would do nothing, for a `source` that is no sweep of exports."""
        for name in ("grid", "imposed", "outputs"):
            if getattr(self, name):
                raise FlowfitError(
                    f"fluidgan.{name} applies to a sweep of exports, but the source is {source}. "
                    "Leave it out."
                )
