"""What can be set for the FluidGAN paper's studies."""

from dataclasses import dataclass

from flowfit.fields.errors import FlowfitError


@dataclass(frozen=True)
class FluidGanStudySettings:
    """The group `fluidgan_studies`. The recipe itself comes from the group `fluidgan`."""

    amounts: tuple[int, ...] = (15, 30, 90, 240, 1500)
    weights: tuple[float, ...] = (0.0, 0.1)
    steps: int = 2400

    def __post_init__(self) -> None:
        if not self.amounts or min(self.amounts) < 4:
            raise FlowfitError(
                f"fluidgan_studies.amounts is {self.amounts}. List case counts of 4 or more."
            )
        if min(self.weights, default=0) < 0:
            raise FlowfitError(f"fluidgan_studies.weights is {self.weights}. None may be negative.")
        if self.steps < 1:
            raise FlowfitError(f"fluidgan_studies.steps is {self.steps}, but must be at least 1.")
