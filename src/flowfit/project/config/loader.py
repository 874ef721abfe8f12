"""Kedro's configuration, merged in the order base < `--env` < local < `--params`."""

import os
import re
from pathlib import Path
from typing import Any, cast

from kedro.config import OmegaConfigLoader
from omegaconf import OmegaConf

from flowfit.fields.errors import FlowfitError
from flowfit.project.config.folders import conf_folders
from flowfit.project.config.given import UNSET, merged, nested, read_parameters, read_yaml
from flowfit.project.config.validation import flatten, grouped
from flowfit.project.study.naming import DEMO, checked_name, default_study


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
        self.typed = nested(runtime_params or {})
        self._resolve()
        self.source_is_given = self["parameters"]["source"] is not None

    def carry_over(self, earlier: dict[str, Any]) -> None:
        """Take the `--params` of an `earlier` run of this study, but for those typed now.

        What that run stored holds its description of the data, so none of that may change.
        """
        then, now = (flatten(grouped(params)["setup"]) for params in (earlier, self.typed))
        for name in sorted(then.keys() & now.keys() - {"source", "study"}):
            if then[name] != now[name]:
                raise FlowfitError(
                    f"The stored inputs of the chosen nodes were made with {name}={then[name]}. "
                    f"For {name}={now[name]} run the whole pipeline: it reuses what is still valid."
                )
        own = {name: self["parameters"][name] for name in ("source", "study")}
        self.typed = merged(earlier, self.typed) | {name: own[name] for name in own if own[name]}
        self._resolve()

    def catalog_paths(self) -> list[str]:
        """Return the `filepath` of each dataset that has one."""
        return [entry["filepath"] for entry in self["catalog"].values() if "filepath" in entry]

    def _resolve(self) -> None:
        given = merged(_read("parameters", self._folders), self.typed)
        self.given_by_user = {*_read("parameters", self._local), *self.typed}
        source, study, model = (_name(given.get(key)) for key in ("source", "study", "model"))
        path = Path(os.path.abspath(Path(source).expanduser())) if source else None  # noqa: PTH100
        self.study_is_named = study is not None
        example = given.get("example")
        study = checked_name("study", study) if study else default_study(path, example)
        model = checked_name("model", model) if model else None
        source = str(path) if path else None
        if "source" in self.typed:
            self.typed["source"] = source  # A later run may start from another folder.
        self["parameters"] = given | {"source": source, "study": study, "model": model}
        self["globals"] = {
            "study": study,
            "model": model or DEMO,
            "source": source.replace("${", r"\${") if source else None,
        }

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key in ("catalog", "mlflow"):
            unresolved = OmegaConf.create(_read(key, self._folders))
            entries = cast(dict[str, Any], OmegaConf.to_container(unresolved, resolve=True))
            return {name: entry for name, entry in entries.items() if not name.startswith("_")}
        if key == "credentials" and self._local:
            patterns = self.config_patterns[key]
            return self.load_and_merge_dir_config(str(self._local[0]), patterns, key, set(), True)
        return super().__getitem__(key)


def _read(kind: str, folders: list[Path]) -> dict[str, Any]:
    read = read_parameters if kind == "parameters" else read_yaml
    found: dict[str, Any] = {}
    for folder in folders:
        for path in sorted([*folder.glob(f"{kind}*.yml"), *folder.glob(f"{kind}*.yaml")]):
            # A dataset is replaced whole: one of another type takes other arguments.
            found = found | read(path) if kind == "catalog" else merged(found, read(path))
    return found


def _name(value: object) -> str | None:
    if re.search(r"[\ud800-\udfff]", str(value)):
        raise FlowfitError(f"The name {str(value)!a} is not UTF-8. Rename the file or folder.")
    return None if value is None or value in UNSET else str(value)
