"""What can be set for the FluidGAN paper's studies."""

from dataclasses import dataclass

from flowfit.fields.errors import FlowfitError
from flowfit.fields.ranges import check_ranges


@dataclass(frozen=True)
class FluidGanStudySettings:
    """The group `fluidgan_studies`. The recipe itself comes from the group `fluidgan`."""

    amounts: tuple[int, ...] = (15, 30, 90, 240, 1500)
    weights: tuple[float, ...] = (0.0, 0.1)
    steps: int = 2400

    def __post_init__(self) -> None:
        if not self.amounts:
            raise FlowfitError("fluidgan_studies.amounts is empty. List some numbers of cases.")
        check_ranges(
            self, "fluidgan_studies", amounts=(4, 1_000_000), weights=(0, 1000), steps=(1, 10**9)
        )
