"""The factors that take an export's columns to SI: stated, set, assumed or asked for."""

import re
from dataclasses import dataclass, replace

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import PIXEL, factor
from flowfit.formats.columns.flags import without_number
from flowfit.formats.columns.names import Roles, key
from flowfit.formats.columns.remarks import SI, other_unit
from flowfit.formats.export import Column, Export
from flowfit.formats.settings import AGREEMENT, ReadSettings, calibration, correction

IN_PIXELS = {"length": "px", "velocity": "px/frame"}
FRAME = re.compile(r"frames?|deltat|dt|pair", re.IGNORECASE)
TAKEN_AS_SI = "The file states no unit of {}, so SI was assumed."
KINEMATIC = "m^2/s^2"
FOAM_U, FOAM_P = ("U:0", "U_0", "U_x", "UMean:0"), ("p", "p_rgh", "pMean")

LONGEST_SHIFT = 64
"""A typical velocity above this cannot be in pixels per frame: PIV's windows are too small."""


@dataclass(frozen=True)
class Conversions:
    """Answers for one export, and writes to `notes` what it assumed."""

    export: Export
    roles: Roles
    settings: ReadSettings
    notes: list[str]

    def unit(self, kind: str, column: Column) -> str:
        """Return the unit of a column of this kind: the setting, the file's, or the default."""
        if given := getattr(self.settings.units, kind):
            if column.unit and abs((factor(column.unit, given) or 0) - 1) > AGREEMENT:
                self.notes.append(
                    f"units.{kind}={given} disagrees with the file's {column.unit}; "
                    "the setting was used."
                )
            return str(given)
        return column.unit or self._default(kind)

    def length(self, column: Column) -> float:
        """Return metres per unit of a coordinate."""
        return self._metres(self.unit("length", column), "length", column)

    def time(self, column: Column) -> float:
        """Return seconds per unit of the time."""
        return self._seconds(self.unit("time", column), "time", column)

    def velocity(self, column: Column) -> float:
        """Return m/s per unit of a velocity, which may be a displacement per frame."""
        unit = self.unit("velocity", column)
        if size := factor(unit, "m/s"):
            if self.settings.dt and not self.export.dt:
                self.notes.append(f"dt was not applied to the velocity, which is in {unit}.")
            return size * self._correction("pixel_size") / self._correction("dt")
        length, time, *_ = (part.strip() for part in f"{unit}/frame".split("/"))
        metres = self._metres(length, "velocity", column)
        seconds = self._seconds(time, "velocity", column)
        if not FRAME.fullmatch(time):
            seconds *= self._correction("dt")
        return metres / seconds

    def deviation(self, column: Column) -> float:
        """Return m/s per unit of a fluctuation, which is the velocity's if it has none."""
        return self.velocity(replace(column, unit=column.unit or self.roles["u"].unit))

    def stress(self, column: Column) -> float:
        """Return m²/s² per unit of a Reynolds stress, which is the velocity's squared if bare."""
        if size := factor(column.unit, KINEMATIC):
            return size * (self._correction("pixel_size") / self._correction("dt")) ** 2
        if factor(column.unit, "Pa"):
            raise FlowfitError(
                f"{self.export.name} gives {column.name} in {column.unit}, where programs differ "
                "in its sign. Give Reynolds stresses as <u'v'> in m^2/s^2, or leave them out."
            )
        return self.deviation(replace(column, unit=re.sub(r"\^?2|²|[()]", "", column.unit))) ** 2

    def pressure(self, column: Column) -> float:
        """Return m²/s² of pressure over density per unit of the pressure."""
        if key(column.name) == "kinematicpressure":
            column = replace(column, unit=column.unit or KINEMATIC)
        unit, density = self.unit("pressure", column), self.settings.density
        if size := factor(unit, KINEMATIC):
            self.notes.append("The pressure is kinematic, and was not divided by a density.")
            return size
        size = self._size(unit, "Pa", "pressure", column)
        if density is None:
            raise FlowfitError(
                f"{self.export.name} holds a pressure, so the fluid's density is needed. Set "
                "density (density=1 for dimensionless data or a pressure already divided by it), "
                "or use_pressure=false."
            )
        as_in_openfoam = self.roles["u"].name in FOAM_U and column.name in FOAM_P
        if as_in_openfoam and density != 1 and not (self.settings.units.pressure or column.unit):
            raise FlowfitError(
                f"{self.export.name} names its fields U and p, as OpenFOAM does, whose p is often "
                "already divided by the density. Set units.pressure=m^2/s^2 if it is, and "
                "units.pressure=Pa if it is not."
            )
        self.notes.append(f"The pressure was divided by density={density:g} kg/m^3.")
        return size / density

    def _default(self, kind: str) -> str:
        """Return the unit of a column that has none, where the file leaves only one reading."""
        export, settings = self.export, self.settings
        if kind in IN_PIXELS and export.kind != "cfd" and settings.pixel_size:
            length = settings.units.length or self.roles["x"].unit or self._pixels_if_whole()
            if PIXEL.fullmatch(length):
                self.notes.append(f"As pixel_size is given, the {kind} is in {IN_PIXELS[kind]}.")
                return self._pixels_per_frame() if kind == "velocity" else length
        if export.kind == "piv" and kind in IN_PIXELS:
            raise FlowfitError(
                f"{export.name} ({export.program}) states no unit of {kind}. Set dt and "
                "pixel_size if it is in pixels per frame; otherwise set units.length and "
                "units.velocity, such as mm and m/s."
            )
        if (export.kind, kind, settings.field_interval) == ("piv", "time", None):
            raise FlowfitError(f"{export.name} states no unit of time. Set units.time.")
        if other := other_unit(export, settings.units, kind):
            raise FlowfitError(
                f"{export.name} states no unit of {kind}, and SI cannot be assumed, since {other} "
                f"is named too. Set units.{kind} to the file's unit, even if that is {SI[kind]}."
            )
        self.notes.append(TAKEN_AS_SI.format(kind))
        return SI[kind]

    def _pixels_if_whole(self) -> str:
        """Return `px` if x can be in pixels: windows are whole or half pixels apart."""
        x = np.unique(self.roles["x"].values[np.isfinite(self.roles["x"].values)].real)
        halves = 2 * np.diff(x)
        if not np.allclose(halves, np.maximum(np.round(halves), 2), rtol=AGREEMENT):
            raise FlowfitError(
                f"{self.export.name} states no units, and its x ({x[0]:g}, {x[1]:g}, ...) are not "
                "whole pixels, so it seems scaled already. Set units.length and units.velocity to "
                "the file's own, such as mm and mm/s; or, if it is in pixels after all, to px and "
                "px/frame."
            )
        return "px"

    def _pixels_per_frame(self) -> str:
        """Return `px/frame` if u can be: OpenPIV divides by dt even where it leaves pixels."""
        u, v = (self.roles[component].values.real for component in "uv")
        speed = np.hypot(u, v)[~without_number({"u": u, "v": v})]
        if speed.any() and (typical := np.median(speed[speed > 0])) > LONGEST_SHIFT:
            raise FlowfitError(
                f"{self.export.name} states no unit of velocity, and its typical {typical:.4g} is "
                "too large for pixels per frame. Set units.velocity: px/s if the program divided "
                "by dt already, or px/frame if it did not."
            )
        return "px/frame"

    def _calibration(self, name: str) -> float:
        return calibration(name, self.settings, self.export.calibration, self.notes)

    def _correction(self, name: str) -> float:
        return correction(name, self.settings, self.export.calibration, self.notes)

    def _metres(self, unit: str, kind: str, column: Column) -> float:
        if PIXEL.fullmatch(unit):
            return self._calibration("pixel_size")
        size = self._size(unit, "m", kind, column)
        if self.settings.pixel_size and not self.export.pixel_size and kind == "length":
            self.notes.append(f"pixel_size was not used, since the positions are in {unit}.")
        return size * self._correction("pixel_size")

    def _seconds(self, unit: str, kind: str, column: Column) -> float:
        if FRAME.fullmatch(unit):
            return self._calibration("dt")
        return self._size(unit, "s", kind, column)

    def _size(self, unit: str, target: str, kind: str, column: Column) -> float:
        if size := factor(unit, target):
            return size
        if given := getattr(self.settings.units, kind):
            raise FlowfitError(f"units.{kind}={given} is not a unit of {kind}, as {SI[kind]} is.")
        raise FlowfitError(
            f"{self.export.name} gives {column.name} in '{column.unit}', which is not known as a "
            f"unit of {kind}. Set units.{kind} to say what it is, or choose another column with "
            "`columns`."
        )
