"""Kedro's configuration, merged in the order base < `--env` < local < `--params`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import yaml
from kedro.config import OmegaConfigLoader
from omegaconf import OmegaConf

from flowfit.fields.errors import FlowfitError
from flowfit.project.conf import conf_folders
from flowfit.project.naming import DEMO, checked_name, default_study

NAMES = ("source", "study", "model")
"""Settings that stay as typed, where YAML would make 7 of 007 and a number of 2024_01_05."""

_UNSET = ("", "null", "~")


class ConfigLoader(OmegaConfigLoader):
    """Keeps conf/local under any `--env`, and gives the catalog `study`, `model` and `source`."""

    def __init__(
        self,
        conf_source: str | Path,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._folders = conf_folders(Path(conf_source), env)
        self._local = [folder for folder in self._folders if folder.name == "local"]
        # Kedro's own merging would read `${...}` in a path that the user typed.
        super().__init__(self._folders[0].parent, None, None, **options)
        typed = _nested(runtime_params or {})
        given = _merge(self._read("parameters", self._folders), typed)
        self.given_by_user = {*self._read("parameters", self._local), *typed}
        source, study, model = (_text(given.get(name)) for name in NAMES)
        path = Path(os.path.abspath(Path(source).expanduser())) if source else None  # noqa: PTH100
        self.study_is_named = study is not None
        example = given.get("example")
        study = checked_name("study", study) if study else default_study(path, example)
        model = checked_name("model", model) if model else None
        source = str(path) if path else None
        self["parameters"] = given | {"source": source, "study": study, "model": model}
        self["globals"] = {
            "study": study,
            "model": model or DEMO,
            "source": source.replace("${", r"\${") if source else None,
        }

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key in ("catalog", "mlflow"):
            merged = OmegaConf.to_container(
                OmegaConf.create(self._read(key, self._folders)), resolve=True
            )
            entries = cast(dict[str, Any], merged)
            return {name: entry for name, entry in entries.items() if not name.startswith("_")}
        if key == "credentials" and self._local:
            patterns = self.config_patterns[key]
            return self.load_and_merge_dir_config(str(self._local[0]), patterns, key, set(), True)
        return super().__getitem__(key)

    def _read(self, kind: str, folders: list[Path]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for folder in folders:
            for path in sorted([*folder.glob(f"{kind}*.yml"), *folder.glob(f"{kind}*.yaml")]):
                if kind == "parameters":
                    merged = _merge(merged, read_parameters(path))
                elif kind == "catalog":  # An entry of another type takes other arguments.
                    merged |= _load(path)
                else:
                    merged = _merge(merged, _load(path))
        return merged


def read_parameters(path: Path) -> dict[str, Any]:
    """Return the settings in one file, nested."""
    as_typed = _load(path, yaml.BaseLoader)
    names = {name: _text(as_typed[name]) for name in NAMES if name in as_typed}
    return _nested(_load(path) | names)


def _load(path: Path, loader: Any = yaml.SafeLoader) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), loader) or {}
    except yaml.YAMLError as error:
        raise FlowfitError(
            f"{path} is not valid YAML: {error}\n"
            "Put a value that holds *, : or a backslash in single quotes."
        ) from error
    if not isinstance(content, dict):
        raise FlowfitError(f"{path} must hold lines such as `dt: 5 ms`, with a colon and a space.")
    return content


def _text(value: object) -> str | None:
    return None if value is None or value in _UNSET else str(value)


def _nested(settings: Mapping[Any, Any]) -> dict[str, Any]:
    """Turn keys such as `pinn.steps` into groups."""
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        first, *rest = str(key).split(".")
        for part in reversed(rest):
            value = {part: value}
        nested = _merge(nested, {first: value})
    return nested


def _merge(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        if isinstance(merged.get(key), dict) and isinstance(value, dict | None):
            # A group whose lines are all commented out is None, and changes nothing.
            merged[key] = _merge(merged[key], value or {})
        else:
            merged[key] = value
    return merged
