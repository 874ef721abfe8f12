"""Settings as users give them, to the frozen dataclasses that the library takes."""

import dataclasses
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    create_model,
)

from flowfit.fields.errors import FlowfitError, suggestion
from flowfit.fields.units import to_si
from flowfit.project.config.given import UNSET

SETUP = "flowfit.project.config.setup:Setup"

GROUPS = {
    "piv": "flowfit.piv.settings:PivSettings",
    "pinn": "flowfit.pinn.settings:PinnSettings",
    "pressure": "flowfit.inference.pressure.settings:PressureSettings",
    "fluidgan": "flowfit.surrogates.settings:FluidGanSettings",
    "viscosity_studies": "flowfit.papers.viscosity.settings:ViscosityStudySettings",
    "fluidgan_studies": "flowfit.papers.fluidgan.settings:FluidGanStudySettings",
}
"""The dataclass that a node gets for the input `params:<group>`."""

_CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def grouped(given: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with the top-level ones as the group `setup`."""
    groups = {group: given.get(group) or {} for group in GROUPS}
    return {"setup": {key: value for key, value in given.items() if key not in GROUPS}} | groups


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
    try:
        return TypeAdapter(_schema(kind, prefix)).validate_python(values)
    except ValidationError as failure:
        error = failure.errors()[0]
        name, given = prefix + ".".join(map(str, error["loc"])), error["input"]
        if error["type"] == "extra_forbidden":
            unknown = _unknown(next(iter(flatten({name: given}))), known)
            if "=" in str(values.get("source")):
                unknown += " If it is part of the path, quote that: source='Re=100,Pr=7'."
            raise FlowfitError(unknown) from None
        group = name.rstrip(".")
        raise FlowfitError(f"{group} is a group: give {group}.<name>=, not {given}.") from None


def _schema(kind: Any, prefix: str) -> Any:
    """Return the type that pydantic reads a group into. The library itself knows no pydantic."""
    hints = get_type_hints(kind)
    members: dict[str, Any] = {}
    for field in dataclasses.fields(kind):
        hint, name = hints[field.name], f"{prefix}{field.name}"
        if dataclasses.is_dataclass(hint):
            members[field.name] = _schema(hint, f"{name}."), None
        else:
            read = partial(_read, hint, name, field.metadata.get("unit"))
            members[field.name] = Annotated[hint, WrapValidator(read)], None
    model = create_model(kind.__name__, __config__=_CONFIG, **members)
    return Annotated[model, AfterValidator(partial(_construct, kind))]


def _construct(kind: Any, model: BaseModel) -> Any:
    """Return the dataclass, with its own default for each setting that was not given."""
    return kind(**{name: getattr(model, name) for name in model.model_fields_set})


def _read(hint: Any, name: str, unit: str | None, given: Any, check: Callable[[Any], Any]) -> Any:
    """Return one setting. A quantity is returned as `to_si` made it, with any uncertainty."""
    value = _parse(given, hint)
    if isinstance(value, bool) and bool not in _options(hint):  # From the file that --config names.
        raise FlowfitError(f"{name}={given} cannot be used: it is no switch.")
    if unit and isinstance(value, str | int | float):
        return to_si(given, unit, name)
    try:
        return check(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("Input", "it", 1)
        raise FlowfitError(f"{name}={given} cannot be used: {reason}.") from error


def _unknown(name: str, known: list[str]) -> str:
    if name in ("env", "pipeline"):
        return f"{name} is no setting. Give it as an option: --{name}=..."
    last = {other: other.split(".")[-1] for other in known if other != name}
    likely = get_close_matches(name.lower(), last, n=1, cutoff=0.85)
    if not likely:
        # The right name in the wrong group: `steps` for `pinn.steps`, `piv.dt` for `dt`.
        nearest = get_close_matches(name.lower().split(".")[-1], last.values(), n=1, cutoff=0.8)
        likely = [other for other in last if last[other] in nearest]
    siblings = [other for other in last if other.rpartition(".")[0] == name.rpartition(".")[0]]
    siblings = siblings or [other for other in last if "." not in other]
    hint = f"Did you mean {' or '.join(likely)}?" if likely else suggestion(name, siblings)
    return f"There is no setting {name}. {hint}"


def _options(hint: Any) -> list[Any]:
    """Return the types and literal values that `hint` allows."""
    if get_origin(hint) in (Union, UnionType, Literal):
        return [option for member in get_args(hint) for option in _options(member)]
    return [get_origin(hint) or hint]


def _parse(given: Any, hint: Any) -> Any:
    """Return text in the shape that the setting's type asks for: none, a list, a mapping."""
    options = _options(hint)
    if get_origin(hint) is dict:
        with suppress(yaml.YAMLError):
            given = yaml.load(given, yaml.BaseLoader) if isinstance(given, str) else given
        if isinstance(given, dict):
            return {key: _parse(value, get_args(hint)[1]) for key, value in given.items()}
    if NoneType in options and given in (*UNSET, "None"):
        return None
    if tuple in options and isinstance(given, str | int | float):
        return re.findall(r"[^\s,\[\]()]+", str(given))
    if isinstance(given, str) and int in options:
        with suppress(ValueError):  # pydantic would keep 3 as a column's name, and refuse 1e4.
            if given.isdecimal() or str not in options:
                return int(given) if given.isdecimal() else float(given)
    return given
