"""The factors that take an export's columns to SI: stated, set, assumed or asked for."""

import re
from dataclasses import dataclass

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import PIXEL, factor
from flowfit.formats.columns.flags import without_number
from flowfit.formats.columns.names import Roles, key
from flowfit.formats.export import Column, Export
from flowfit.formats.faults import listed
from flowfit.formats.settings import AGREEMENT, ReadSettings, calibration, correction

SI = {"length": "m", "time": "s", "velocity": "m/s", "pressure": "Pa"}
IN_PIXELS = {"length": "px", "velocity": "px/frame"}
FRAME = re.compile(r"frames?|deltat|dt|pair", re.IGNORECASE)
TAKEN_AS_SI = "Values for which the file states no unit were taken as SI."
KINEMATIC = "m^2/s^2"
NARROWEST_VIEW = 32
"""Scattered positions can be pixels only if they span at least this many."""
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
        length, _, time = (part.strip() for part in unit.partition("/"))
        if (size := factor(unit, "m/s")) is not None:
            if self.settings.dt and not self.export.dt:
                self.notes.append(f"dt was not applied to the velocity, which is in {unit}.")
            return size * self._correction("pixel_size") / self._correction("dt")
        metres = self._metres(length, "velocity", column)
        seconds = self._seconds(time or "frame", "velocity", column)
        if not FRAME.fullmatch(time or "frame"):
            seconds *= self._correction("dt")
        return metres / seconds

    def pressure(self, column: Column) -> float:
        """Return m²/s² of pressure over density per unit of the pressure."""
        stated = self.settings.units.pressure or column.unit
        if not stated and key(column.name) == "kinematicpressure":
            return 1.0
        if stated and (size := factor(self.unit("pressure", column), KINEMATIC)) is not None:
            self.notes.append("The pressure is kinematic, and was not divided by a density.")
            return size
        unit, density = self.unit("pressure", column), self.settings.density
        if (size := factor(unit, "Pa")) is None:
            raise self._unknown(unit, "pressure", column)
        if density is None:
            raise FlowfitError(
                f"{self.export.name} holds a pressure{f' in {stated}' if stated else ''}, so the "
                "fluid's density is needed. Set density (density=1 for dimensionless data or a "
                "pressure already divided by it), or use_pressure=false."
            )
        as_in_openfoam = self.roles["u"].name in ("U:0", "U_0") and column.name in ("p", "p_rgh")
        if not stated and density != 1 and as_in_openfoam:
            raise FlowfitError(
                f"{self.export.name} names its fields U and p, as OpenFOAM does, whose p is often "
                "already divided by the density. Set units.pressure=m^2/s^2 if it is, and "
                "units.pressure=Pa if it is not."
            )
        self.notes.append(f"The pressure was divided by density={density:g} kg/m^3.")
        return size / density

    def _default(self, kind: str) -> str:
        export, settings = self.export, self.settings
        if kind in IN_PIXELS and export.kind != "cfd" and self._unstated_are_pixels():
            if kind == "velocity" and {"u", "v"} <= self.roles.keys():
                self._check_shifts()
            self.notes.append(
                f"The file states no unit of {kind}; as pixel_size is given, it was taken as "
                f"{IN_PIXELS[kind]}."
            )
            return IN_PIXELS[kind]
        if export.kind == "piv" and kind in IN_PIXELS:
            if not (settings.units.length or self.roles["x"].unit):
                self._check_pixel_grid()
            raise FlowfitError(
                f"{export.name} ({export.program}) states no unit of {kind}. Set dt and "
                "pixel_size if it is in pixels per frame; otherwise set units.length and "
                "units.velocity, such as mm and m/s."
            )
        if export.kind == "piv" and kind == "time" and settings.field_interval is None:
            raise FlowfitError(f"{export.name} states no unit of time. Set units.time.")
        self.notes.append(TAKEN_AS_SI)
        return SI[kind]

    def _unstated_are_pixels(self) -> bool:
        if self.settings.pixel_size is None:
            return False
        if length := self.settings.units.length or self.roles["x"].unit:
            return bool(PIXEL.fullmatch(length))
        self._check_pixel_grid()
        return True

    def _check_pixel_grid(self) -> None:
        """Windows are centred on whole or half pixels, and are a whole number of pixels apart."""
        x = np.unique(self.roles["x"].values[np.isfinite(self.roles["x"].values)].real)
        steps = np.diff(x)
        if np.all(2 * x == np.round(2 * x)) and np.all(steps >= 1):
            return
        if self.export.kind == "piv":
            tracked = len(x) > self.export.rows / 2 and np.ptp(x) >= NARROWEST_VIEW
            if tracked or np.allclose(steps, np.maximum(np.round(steps), 1), rtol=AGREEMENT):
                return
        raise FlowfitError(
            f"{self.export.name} states no units, and its x ({listed(f'{a:g}' for a in x[:3])}, "
            "...) are not whole pixels, so it seems scaled already. Set units.length and "
            "units.velocity to the file's own, such as mm and mm/s; or, if it is in pixels after "
            "all, to px and px/frame, with dt and pixel_size."
        )

    def _check_shifts(self) -> None:
        """OpenPIV divides by a dt that it is given, even where it leaves lengths in pixels."""
        u, v = (self.roles[component].values.real for component in "uv")
        speed = np.hypot(u, v)[~without_number({"u": u, "v": v})]
        if speed.any() and (typical := np.median(speed[speed > 0])) > LONGEST_SHIFT:
            raise FlowfitError(
                f"{self.export.name} states no unit of velocity, and its typical {typical:.4g} is "
                "too large for pixels per frame. Set units.velocity: px/s if the program divided "
                "by dt already, or px/frame if it did not."
            )

    def _calibration(self, name: str) -> float:
        return calibration(name, self.settings, self.export.calibration, self.notes)

    def _correction(self, name: str) -> float:
        return correction(name, self.settings, self.export.calibration, self.notes)

    def _metres(self, unit: str, kind: str, column: Column) -> float:
        if PIXEL.fullmatch(unit):
            return self._calibration("pixel_size")
        if (size := factor(unit, "m")) is None:
            raise self._unknown(self.unit(kind, column), kind, column)
        if self.settings.pixel_size and not self.export.pixel_size and kind == "length":
            self.notes.append(f"pixel_size was not used, since the positions are in {unit}.")
        return size * self._correction("pixel_size")

    def _seconds(self, unit: str, kind: str, column: Column) -> float:
        if FRAME.fullmatch(unit):
            return self._calibration("dt")
        if (size := factor(unit, "s")) is None:
            raise self._unknown(self.unit(kind, column), kind, column)
        return size

    def _unknown(self, unit: str, kind: str, column: Column) -> FlowfitError:
        if getattr(self.settings.units, kind):
            return FlowfitError(f"units.{kind}={unit} is not a unit of {kind}, as {SI[kind]} is.")
        return FlowfitError(
            f"{self.export.name} gives {column.name} in '{unit}', which is not known as a unit of "
            f"{kind}. Set units.{kind} to say what it is, or choose another column with `columns`."
        )
