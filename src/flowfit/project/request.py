"""What a run was asked for, checked before it changes anything."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kedro.framework.project import pipelines
from kedro.io import DataCatalog
from kedro.pipeline import Pipeline

from flowfit.datasets.source import Source, open_source
from flowfit.datasets.stored import local_path
from flowfit.fields.errors import FlowfitError
from flowfit.project.config.loader import ConfigLoader
from flowfit.project.config.validation import GROUPS, grouped, validate
from flowfit.project.study.folders import Study, check_apart
from flowfit.project.study.origins import BUILT_IN, UNKNOWN, Ledger, Origin, key
from flowfit.project.study.replacement import Replacement, displaced


@dataclass(frozen=True)
class Request:
    """The pipelines' `names`, and the `part` of them that the command selects."""

    names: list[str]
    part: Pipeline
    catalog: DataCatalog
    config: ConfigLoader
    study: Study

    @property
    def whole(self) -> Pipeline:
        """The named pipelines, with all their nodes."""
        return Pipeline(pipelines[name] for name in self.names)

    @property
    def parameters(self) -> list[str]:
        """The groups of settings, or members of one, that the nodes take."""
        inputs = self.part.inputs()
        return [name.removeprefix("params:") for name in inputs if name.startswith("params:")]

    def paths(self, datasets: set[str]) -> dict[str, Path]:
        """Return the file or folder of each of `datasets` that has one."""
        found = {name: local_path(self.catalog.get(name)) for name in sorted(datasets)}
        return {name: path for name, path in found.items() if path}

    def resumed(self, ledger: Ledger) -> Origin | None:
        """Return the origin of the latest stored input, if the run starts within a pipeline."""
        needed = self.part.inputs() & self.whole.all_outputs()
        for name in sorted(needed):
            if (dataset := self.catalog.get(name)) is None or not dataset.exists():
                raise FlowfitError(
                    f"The chosen nodes need {name}, which is not stored in the study "
                    f"{self.study.name}. Run the whole pipeline: it reuses by itself whatever is "
                    "still valid. Or name the study that holds it, with study=..."
                )
        stored = self._keys(needed).values()
        return next((ledger.origins[n] for n in reversed(ledger.origins) if n in stored), None)

    def settings(self) -> dict[str, Any]:
        """Return the settings that the nodes take. Others that the user gave are checked too."""
        used = sorted({"setup", *(name.partition(".")[0] for name in self.parameters)})
        given = [group for group in GROUPS if group in self.config.given_by_user]
        settings = validate(grouped(self.config["parameters"]), [*used, *given])
        source, name = settings["setup"].source, self.names[0]
        if source and (len(self.names) > 1 or name == "__default__"):
            raise FlowfitError(
                "A source needs one named pipeline. Add --pipeline=piv_viscosity for images, "
                "--pipeline=viscosity for vectors or an export, or --pipeline=fluidgan for a sweep."
            )
        if source and "source" not in self.whole.inputs():
            raise FlowfitError(f"{name} repeats a paper on built-in data. Leave source out.")
        if source and name == "fluidgan_predict" and not settings["setup"].model:
            raise FlowfitError(
                "fluidgan_predict needs the setting model: the study that trained the surrogate."
            )
        return {group: settings[group] for group in used}

    def source(self) -> Source | None:
        """Return the user's files, none of which the run may write to."""
        location = self.config["parameters"]["source"]
        source = open_source(Path(location) if location else None)
        if source:
            written = self.paths(self.part.all_outputs()).values()
            check_apart(source, [*written, self.study.superseded, self.study.data / "mlflow"])
        return source

    def replacement(
        self, ledger: Ledger, source: Source | None, resumed: Origin | None
    ) -> Replacement:
        """Return what the run will write and displace, unless that would cost the user a result."""
        files = {file.resolve() for file in source.files} if source else set()
        own = [name for name in ledger.origins if (self.study.data / name).resolve() in files]
        origin = ledger.origins[own[0]] if own else Origin.of(source)
        if resumed and source and resumed.source != UNKNOWN and not resumed.shares_source(origin):
            raise FlowfitError(
                f"The stored inputs of the chosen nodes come from {resumed.source}, not from "
                f"source={source.path}. Run the whole pipeline, or leave source out."
            )
        origin = resumed or origin
        read = ledger.origins.keys() & {*own, *self._keys(self.part.inputs()).values()}
        upstream = read.union(*(ledger.origins[name].made_from for name in read))
        params = {name: value for name, value in self.config.typed.items() if name != "executor"}
        outputs, whole = {}, self.whole
        for dataset, name in self._keys(self.part.all_outputs()).items():
            above = whole.to_outputs(dataset)
            outputs[name] = replace(
                origin,
                made_from=tuple(
                    sorted({*self._keys(above.datasets()).values(), *upstream} - {name})
                ),
                measurement=not any("fluidgan" in n for n in (*self.names, *above.inputs())),
                params=params,
            )
        earlier = displaced(ledger, outputs, read)
        if not (own or resumed):
            self._check_name(ledger, origin, earlier)
        replacement = Replacement(self.study, ledger, outputs, earlier)
        replacement.check()
        return replacement

    def _keys(self, datasets: set[str]) -> dict[str, str]:
        """Return the ledger's name for each of `datasets` that this study stores."""
        study, paths = self.study, self.paths(datasets)
        return {name: key(study, path) for name, path in paths.items() if study.holds(path)}

    def _check_name(self, ledger: Ledger, origin: Origin, earlier: dict[str, Origin]) -> None:
        """Refuse to displace another source's results, unless the user named study and source."""
        name, named = self.study.name, self.config.study_is_named
        foreign = {n: o.source for n, o in ledger.origins.items() if not o.shares_source(origin)}
        foreign = {n: source for n, source in foreign.items() if named or source != UNKNOWN}
        lost = [foreign[n] for n in earlier if n in foreign]
        if lost and origin.source == BUILT_IN:
            raise FlowfitError(
                f"The study {name} holds results of {lost[0]}, which the built-in data would "
                "replace. Give source=..., or another study for the built-in data."
            )
        # A study that holds this source's model may hold the answers to some questions too.
        if not named and foreign and (lost or len(foreign) == len(ledger.origins)):
            raise FlowfitError(
                f"The study {name} already holds the results of {min(foreign.values())}. "
                f"Name this run with study=..., or give study={name} to replace them."
            )
