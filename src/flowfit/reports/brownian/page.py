"""`viscosity.html` from beads, and the sections that they add to the page of a flow."""

from collections.abc import Mapping

from flowfit.fields.results import Verdict
from flowfit.inference.brownian.summary import BeadSummary
from flowfit.reports.page import Picture, Provenance, Section, Table, render_page
from flowfit.reports.viscosity.answer import answer_sentence, grounds, highlights

EXPLANATIONS = {
    "the number of steps": (
        "Random steps give their variance only as closely as their number allows.",
        "Record more frames or more beads: four times the steps halve it.",
    ),
    "the sample of beads": (
        "Beads differ in size, and those in view may be larger or smaller than their batch.",
        "Image more beads, or use a more uniform batch.",
    ),
    "the tracking": (
        "Beads with long steps are more often lost or confused. That is measured on a simulated "
        "twin of this recording and corrected; this is what may be left.",
        "Dilute the beads, widen the view, or shorten dt.",
    ),
    "beads that overlap": (
        "Two beads whose images overlap can pass for one, which seems to move more slowly.",
        "Dilute the beads, or focus more sharply.",
    ),
    "beads that fade": (
        "Beads that move far during the exposure are smeared, and may go unseen.",
        "Shorten the exposure, with more light.",
    ),
    "lost frames": (
        "The steps of some frames are longer than chance allows, as if the camera had lost one.",
        "Record to a faster disk or at a lower rate, and check the time stamps.",
    ),
    "the choice of lags": (
        "The first lags are bent, as by a video codec, so the answer rests on later ones.",
        "Save the frames without compression.",
    ),
}
TRACKS = (
    "The first frame, with the paths that its beads take over up to 100 frames. Each should start "
    "at a bead and stay with it."
)
STEPS = (
    "The flow and the stage's drift are taken out. A straight line at left means diffusion; its "
    "constant comes from noise and blur. Beads of one size stay between the curves at right."
)


def bead_sections(beads: BeadSummary, figures: Mapping[str, bytes]) -> list[Section]:
    """Return the tracks, and the evidence that they diffuse."""
    steps = [Picture(figures["steps"], STEPS)] if "steps" in figures else []
    counts = [Table(["The beads", ""], list(beads.counts.items()))] if beads.counts else []
    caption = TRACKS if beads.counts else "The first frame."
    return [
        Section("The beads' tracks", [Picture(figures["tracks"], caption)]),
        Section("Do the beads diffuse?", [*steps, *counts]),
    ]


def bead_page(beads: BeadSummary, figures: Mapping[str, bytes], provenance: Provenance) -> str:
    """Return the page."""
    viscosity = beads.viscosity
    shown = highlights(viscosity)
    if viscosity.diffusivity:
        shown["Diffusivity [m²/s]"] = f"{viscosity.diffusivity:.3e}"
    sections = [
        grounds(viscosity, EXPLANATIONS),
        *bead_sections(beads, figures),
        Section("The data", ["\n".join(beads.notes)]),
    ]
    refused, answer = viscosity.verdict is not Verdict.IDENTIFIED, answer_sentence(viscosity)
    return render_page("Viscosity from beads", answer, sections, provenance, shown, refused)
