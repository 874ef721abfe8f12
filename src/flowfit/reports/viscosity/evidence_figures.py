"""The figures of what the data say about the viscosity: its misfit, its curve, the training."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, LogLocator

from flowfit.fields.results import Viscosity
from flowfit.inference.viscosity.fit import Fit
from flowfit.inference.viscosity.fluid import Rheology
from flowfit.reports.style import COLOURS, panels
from flowfit.reports.viscosity.answer import curve_quantity

INTERVAL: dict[str, Any] = {"color": "0.85", "zorder": 0, "label": "95% interval"}


def training_figure(fit: Fit, viscosity: Viscosity) -> Figure:
    """Return the networks' own ν beside the weak form's, and their losses."""
    figure, ((left, right),) = panels(1, 2, aspect=0.9)
    for curve, colour in zip(fit.curves, COLOURS, strict=False):
        step, own, misfit, defect = np.transpose(curve)
        first = colour == COLOURS[0]
        left.plot(step, own / 1e6, color=colour, label="A network's own (not the answer)" * first)
        right.semilogy(step, misfit, color=colour, label="Misfit to the data" * first)
        right.semilogy(step, defect, "--", color=colour, label="Equation's defect" * first)
    if later := [estimate for estimate in fit.estimates if estimate[0]]:
        left.plot(*np.transpose(later), "ko", label="Corrected estimate")
    if viscosity.interval:
        left.axhspan(*viscosity.interval, **INTERVAL)
    for axes, ylabel in ((left, "ν [m²/s]"), (right, "Relative RMS")):
        axes.set(xlabel="Step", ylabel=ylabel, xlim=(0, None))
        axes.legend(frameon=False, fontsize=8.5)
    return figure


def misfit_figure(fluid: Rheology, viscosity: Viscosity) -> Figure:
    """Return the change that the data need to obey the equation, against ν."""
    figure, ((axes,),) = panels(aspect=0.5)
    ratio = np.linspace(0.5, 2, 301)
    misfit = np.hypot(fluid.best.misfit, fluid.signal * (ratio - 1))
    axes.plot(ratio, 100 * misfit, label="Change that the data need")
    axes.axhline(100 * fluid.best.noise, color="0.4", linestyle=":", label="Their noise alone")
    best = viscosity.kinematic_viscosity
    if best and viscosity.interval:
        axes.axvspan(*np.divide(viscosity.interval, best), **INTERVAL)
    axes.set(
        xlabel=f"ν over {best:.4g} m²/s" if best else "ν over its best value",
        ylabel="Misfit [% of the velocity's spread]",
        ylim=(0, 130 * max(misfit.max(), fluid.best.noise) or 1),
    )
    axes.legend(frameon=False, fontsize=8.5, loc="upper right")
    return figure


def curve_figure(curve: dict[str, Any]) -> Figure:
    """Return the viscosity against the shear rate, on logarithmic axes."""
    figure, ((axes,),) = panels(aspect=0.6)
    name, unit = curve_quantity(curve)
    axes.fill_between(curve["shear_rate"], curve["low"], curve["high"], **INTERVAL)
    axes.loglog(curve["shear_rate"], curve[name], label="Measured")
    axes.set(xlabel="Shear rate [1/s]", ylabel=f"{name.replace('_', ' ').capitalize()} [{unit}]")
    for axis in (axes.xaxis, axes.yaxis):
        narrow = np.ptp(np.log10(axis.get_view_interval())) < 0.5
        axis.set_major_locator(AutoLocator() if narrow else LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:.3g}")
        axis.set_minor_formatter("")
    axes.legend(frameon=False, fontsize=8.5)
    return figure
