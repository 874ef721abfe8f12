"""Settings as users give them, to the frozen dataclasses that the library takes."""

import dataclasses
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import yaml
from pydantic import TypeAdapter, ValidationError

from flowfit.fields.errors import FlowfitError, suggestion
from flowfit.fields.units import to_si
from flowfit.project.config.given import UNSET

SETUP = "flowfit.project.config.setup:Setup"

GROUPS = {
    "piv": "flowfit.piv.settings:PivSettings",
    "pinn": "flowfit.pinn.settings:PinnSettings",
    "fluidgan": "flowfit.surrogates.settings:FluidGanSettings",
    "viscosity_studies": "flowfit.papers.viscosity.settings:ViscosityStudySettings",
    "fluidgan_studies": "flowfit.papers.fluidgan.settings:FluidGanStudySettings",
}
"""The dataclass that a node gets for the input `params:<group>`."""


def validate(given: dict[str, Any], groups: Iterable[str]) -> dict[str, Any]:
    """Return the dataclass of each of `groups`, with quantities in SI. `setup` is the top level."""
    known = list(flatten(given["setup"] | {group: given[group] for group in GROUPS}))
    prefixes = {group: "" if group == "setup" else f"{group}." for group in groups}
    return {
        group: _build(resolve_name(GROUPS.get(group, SETUP)), given[group], prefix, known)
        for group, prefix in prefixes.items()
    }


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Return nested dicts and dataclasses as one mapping, with names such as `pinn.steps`."""
    flat: dict[str, Any] = {}
    for key, value in (settings if isinstance(settings, dict) else vars(settings)).items():
        if dataclasses.is_dataclass(value) or (isinstance(value, dict) and value):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _build(kind: Any, values: Any, prefix: str, known: list[str]) -> Any:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    if not isinstance(values, dict):
        raise FlowfitError(
            f"{prefix[:-1]} is a group of settings, and cannot be {values}. "
            f"Give one of its members, such as {prefix}{next(iter(fields))}."
        )
    hints = get_type_hints(kind)
    arguments = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        if key not in fields:
            raise _unknown(next(iter(flatten({name: value}))), [prefix + f for f in fields], known)
        if dataclasses.is_dataclass(hints[key]):
            arguments[key] = _build(hints[key], value, f"{name}.", known)
        else:
            arguments[key] = _convert(hints[key], value, name, fields[key].metadata.get("unit"))
    return kind(**arguments)


def _unknown(name: str, siblings: list[str], known: list[str]) -> FlowfitError:
    if name in ("env", "pipeline"):
        return FlowfitError(f"{name} is no setting. Give it as an option: --{name}=...")
    last = {other: other.split(".")[-1] for other in known if other != name}
    likely = get_close_matches(name.lower(), last, n=1, cutoff=0.85)
    if not likely:
        # The right name in the wrong group: `steps` for `pinn.steps`, `piv.dt` for `dt`.
        nearest = get_close_matches(name.lower().split(".")[-1], last.values(), n=1, cutoff=0.8)
        likely = [other for other in last if last[other] in nearest]
    hint = f"Did you mean {' or '.join(likely)}?" if likely else suggestion(name, siblings)
    return FlowfitError(f"There is no setting {name}. {hint}")


def _convert(hint: Any, given: Any, name: str, unit: str | None) -> Any:
    options = list(_options(hint))
    value = _parse(given, options) if isinstance(given, str) else given
    if isinstance(value, dict) and get_origin(hint) is dict:
        member = get_args(hint)[1]
        return {str(k): _convert(member, v, f"{name}.{k}", None) for k, v in value.items()}
    if isinstance(value, bool) and bool not in options:  # From the file that --config names.
        raise FlowfitError(f"{name}={given} cannot be used: it is no switch.")
    if unit and isinstance(value, str | int | float):
        return to_si(given, unit, name)
    if isinstance(value, float) and not math.isfinite(value):
        raise FlowfitError(f"{name}={given} is not a finite number.")
    if isinstance(value, int | float) and any(get_origin(o) in (tuple, list) for o in options):
        value = [value]
    try:
        return TypeAdapter(hint, config={"coerce_numbers_to_str": True}).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("Input", "it", 1)
        raise FlowfitError(f"{name}={given} cannot be used: {reason}.") from error


def _options(hint: Any) -> Iterator[Any]:
    """Yield the types and literal values that `hint` allows."""
    if get_origin(hint) in (Union, UnionType, Literal):
        for member in get_args(hint):
            yield from _options(member)
    else:
        yield hint


def _parse(text: str, options: list[Any]) -> Any:
    """Read text as the setting's type asks."""
    if text in options:
        return text
    if NoneType in options and text in (*UNSET, "None"):
        return None
    if str in options or Path in options:
        return int(text) if int in options and text.isdecimal() else text
    if any(get_origin(option) in (tuple, list) for option in options):
        return re.findall(r"[^\s,\[\]()]+", text)
    if any(get_origin(option) is dict for option in options):
        with suppress(yaml.YAMLError):
            return yaml.load(text, yaml.BaseLoader)
    for read in (int, float):
        with suppress(ValueError):
            return read(text)
    return text
