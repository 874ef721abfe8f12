"""Accuracy of the surrogate and its solver: python -m benchmarks.validate_fluidgan [row ...]"""

import json
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import CubicSpline, RBFInterpolator
from scipy.spatial import KDTree

from benchmarks.cavity_checks import advection_error, centreline_error, convection_figures
from benchmarks.command import FLOWFIT, measure
from benchmarks.table import Row, run
from flowfit.examples import buoyant_sweep
from flowfit.examples.cavity_cases import simulate_cavities, solve_case
from flowfit.flows.cavity import Cavity, simulate
from flowfit.papers.fluidgan.judge import judge_aucs
from flowfit.surrogates.cases.conditions import patterns
from flowfit.surrogates.cases.encoding import Clock
from flowfit.surrogates.cases.splits import Split
from flowfit.surrogates.cases.symmetry import inverse, symmetry_table, turn
from flowfit.surrogates.model_file import load_surrogate

TABLES = Path(__file__).parents[2] / "shared" / "data" / "cfd" / "tables"
SEED = 11

TEST_CASES = 1000
"""About one case in a hundred lies near the cavity's bifurcation, and those weigh most."""

QUESTIONS = 40
NEAREST = 200

_folder = tempfile.TemporaryDirectory()
FOLDER = Path(_folder.name)


def percents(errors: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {error:.2%}" for name, error in errors.items())


def train(study: str, settings: str, env: str = "base") -> dict:
    """Run the pipeline, and return its fluidgan.json."""
    parameters = f"--params=study={study},seed={SEED},{settings}"
    measure([*FLOWFIT, "--pipeline=fluidgan", f"--env={env}", parameters], FOLDER)
    return json.loads((FOLDER / "data" / "08_reporting" / study / "fluidgan.json").read_text())


def solver() -> Iterator[Row]:
    order = np.log2(advection_error(16) / advection_error(32))
    yield "Order of heat transport, to an exact solution", f"{order:.2f}", "2"
    if not TABLES.is_dir():
        yield "Ghia, de Vahl Davis", "skipped: their tables are not at ../shared/data", ""
        return
    for reynolds in (100, 400):
        cavity = Cavity((1, 0, 0, 0), viscosity=1 / reynolds, diffusivity=1 / reynolds)
        error = centreline_error(*simulate(cavity, [np.inf], 97)[0, :2], TABLES, reynolds)
        yield f"Solver beside Ghia, Re {reynolds}", f"{error:.1%} of the lid speed", "2%"
    for _, row in pd.read_csv(TABLES / "de_vahl_davis_1983.csv").iterrows():
        figures = convection_figures(row["rayleigh"])
        errors = {name: abs(value / row[name] - 1) for name, value in figures.items()}
        yield f"Solver beside de Vahl Davis, Ra {row['rayleigh']:.0e}", percents(errors), ""


def cavity(env: str = "base", steady: bool = False) -> Iterator[Row]:
    study = "steady" if steady else "videos"
    results = train(study, f"fluidgan.test_cases={TEST_CASES},fluidgan.steady={steady}", env)
    label, target = f"{study}, {env}", "1%; T 2%" if env == "thorough" else "3%; T 5%"
    yield f"Relative L2: {label}", percents(results["relative_l2"]), target
    if not steady:
        yield "... for t ≤ 5 s", percents(results["early"]["relative_l2"]), "twice that"
    yield "... in the worst case", percents(results["worst_case"]), ""
    yield "... of interpolation", percents(results["baselines"]["interpolation"]), ""
    ratio = results["continuity"]["prediction"] / results["continuity"]["truth"]
    yield "Continuity residual, prediction over truth", f"{ratio:.3f}", "0.95 to 1.05"
    surrogate = load_surrogate(FOLDER / "data" / "06_models" / study)
    if TABLES.is_dir():
        lid = surrogate.predict({} if steady else {"t": 60}, top_speed=1).isel(sample=0)
        error = centreline_error(lid["u"].values, lid["v"].values, TABLES, 100)
        yield "Predicted centrelines beside Ghia, Re 100", f"{error:.3f}", "0.03"
    if not steady:
        yield from corners(surrogate)
        scratch = FOLDER / "data" / "02_intermediate" / study
        test = simulate_cavities(scratch, surrogate.fluidgan.settings, SEED).test
        for name, auc in judge_aucs(surrogate, test).items():
            yield f"Judge's AUC: {name}", f"{auc:.2f}", "0.9" if name.endswith("4 s") else ""


def level_interpolation(split: Split, count: int = 200) -> dict[str, float]:
    """Return the errors of thin-plate splines that get all that the generator gets.

    Each training flow stands for its eight mirror images, and T is superposed from its four unit
    responses, so only the four speeds are interpolated, over the nearest images.
    """
    layout, cases, clock = split.training.layout, list(split.training), Clock(0, 60, True)
    unit, table = patterns(layout).reshape(8, -1), symmetry_table(layout, layout.fields)
    mirrors = [turn(unit, np.tile(row, (8, 1))) @ np.linalg.pinv(unit) for row in table]
    speeds = np.array([case.conditions[:4] for case in cases])
    images = np.concatenate([speeds @ np.linalg.inv(mirror[:4, :4]) for mirror in mirrors])
    distinct = np.unique(images.round(9) + 0.0, return_index=True, axis=0)[1]
    tree, truths, errors = KDTree(images[distinct]), [], []
    for test in split.test.at_most(count):
        near = distinct[tree.query(test.conditions[:4], NEAREST)[1]]
        basis = RBFInterpolator(images[near], np.eye(NEAREST), smoothing=1e-2)
        answers = np.zeros((len(table), len(test.times), table.shape[1]))
        for image, weight in zip(near, basis(test.conditions[None, :4])[0], strict=True):
            mirror, case = image // len(cases), cases[image % len(cases)]
            heat = np.tensordot((test.conditions @ mirrors[mirror])[4:], case.responses, (0, 1))
            frames = np.concatenate([case.fields[:, :3], heat[:, None]], axis=1)
            times = clock.read(test.times.clip(case.times[0], case.times[-1]))
            in_time = CubicSpline(clock.read(case.times), np.eye(len(frames)))(times)
            answers[mirror] += weight * in_time @ frames.reshape(len(frames), -1)
        answer = sum(
            turn(own, undo[None]) for own, undo in zip(answers, inverse(table), strict=True)
        )
        truths.append(test.fields[..., 1:-1, 1:-1])
        errors.append((answer.reshape(test.fields.shape) - test.fields)[..., 1:-1, 1:-1])
    rms = np.sqrt(np.square(np.concatenate(errors)).mean(axis=(0, 2, 3)))
    return dict(zip(layout.fields, rms / np.concatenate(truths).std(axis=(0, 2, 3)), strict=True))


def interpolation() -> Iterator[Row]:
    errors = level_interpolation(simulate_cavities(FOLDER / "cavities", seed=SEED))
    yield "Interpolation with the symmetries and superposition", percents(errors), ""


def corners(surrogate) -> Iterator[Row]:
    """Each field of each frame should be within 3% of its own spread, or twice its uncertainty."""
    names, times = [p.name for p in surrogate.layout.parameters], np.array([1.0, 5, 20, 60])
    kinds = {
        "at rest": [(0, 0, 0, 0)],
        "one moving wall": [
            (1, 0, 0, 0),
            (2, 0, 0, 0),
            (0, 0, -0.5, 0),
            (0, -0.1, 0, 0),
            (0, 0, 0, 0.3),
            (0, 1.4, 0, 0),
        ],
        "the ends of the ranges": list(product((-2, 2), repeat=4)),
    }
    for kind, speeds in kinds.items():
        passed, worst = [], 0.0
        for row in product(speeds, [(0, 0, 20, 0), (20, 0, 20, 20), (0, 0, 0, 0)]):
            conditions = np.ravel(row).astype(float)
            truth = solve_case(conditions, times).fields.swapaxes(0, 1)[..., 1:-1, 1:-1]
            answer = surrogate.predict(dict(zip(names, conditions, strict=True)), t=times)
            fields, sigma = np.split(answer.to_dataarray().values[..., 1:-1, 1:-1], 2)
            error, sigma = (
                np.sqrt(np.square(one).mean(axis=(2, 3))) for one in (fields - truth, sigma)
            )
            allowed = np.maximum(0.03 * truth.std(axis=(2, 3)), 2 * sigma)
            passed, worst = [*passed, error <= allowed], max(worst, (error / allowed).max())
        result = f"{np.mean(passed):.1%} of {np.size(passed)}; at worst {worst:.2f} times that"
        yield f"Fields within 3% or two sigma: {kind}", result, "all"


def l1_alone() -> Iterator[Row]:
    settings = f"fluidgan.test_cases={TEST_CASES},fluidgan.discriminator.weight=0"
    yield "Relative L2: videos, L1 alone", percents(train("videos", settings)["relative_l2"]), ""


def sweep() -> Iterator[Row]:
    exports = buoyant_sweep.write_buoyant_sweep(FOLDER / "exports", seed=SEED)
    results = train("sweep", f"source={exports}")
    trained = pd.read_csv(exports / "cases.csv").drop(columns="file")
    low, high = np.log(trained.min()), np.log(trained.max())
    drawn = np.random.default_rng(SEED).uniform(low, high, (QUESTIONS, 2))
    pd.DataFrame(np.exp(drawn), columns=trained.columns).to_csv(FOLDER / "asked.csv", index=False)
    measure(
        [*FLOWFIT, "--pipeline=fluidgan_predict", "--params=source=asked.csv,model=sweep"], FOLDER
    )
    answer = xr.load_dataset(FOLDER / "data" / "07_model_output" / "asked" / "prediction.nc")
    predicted = answer[["u", "v", "p", "T"]].to_dataarray().values
    solved = np.array([buoyant_sweep.solve_export(tuple(row)).iloc[:, 2:] for row in np.exp(drawn)])
    truth = solved.transpose(2, 0, 1).reshape(predicted.shape)
    squares = np.square(predicted - truth)
    overall = np.sqrt(squares.mean((1, 2, 3))) / truth.std((1, 2, 3))
    worst = (np.sqrt(squares.mean((2, 3))) / truth.std((2, 3))).max(1)
    named = partial(zip, "uvpT", strict=True)
    yield "40 exports: new questions", percents(dict(named(overall))), "3%, and twice the claim"
    yield "... the worst, on its own scale", percents(dict(named(worst))), ""
    yield "... the report's claim", percents(results["relative_l2"]), ""
    for name in ("generator", "interpolation"):
        yield f"... its claim for the {name} alone", percents(results["baselines"][name]), ""


if __name__ == "__main__":
    run(
        {
            "solver": solver,
            "default": cavity,
            "interpolation": interpolation,
            "l1_alone": l1_alone,
            "sweep": sweep,
            "steady": partial(cavity, steady=True),
            "thorough": partial(cavity, "thorough"),
            "thorough_steady": partial(cavity, "thorough", steady=True),
        }
    )
