"""Surrogates at the solver's cells: python -m benchmarks.validate_sweeps [row ...]

The sweeps are kept in the folder that SWEEPS names, or else in data/01_raw/sweeps. They come from
../shared/data/sweeps, from OpenFOAM (see foam_sweeps.py), and from the package smithers.
The row thorough_transolver needs nvidia-physicsnemo.
"""

import shutil
import tempfile
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import gmean, qmc

import flowfit
from benchmarks import foam_sweeps
from benchmarks.command import FLOWFIT, measure
from benchmarks.sweep_peers import (
    BRIEF,
    Part,
    best_kernel,
    draws,
    ezyrb_error,
    folder_of,
    read,
    relative,
    sweeps,
)
from benchmarks.table import Row, run
from benchmarks.transolver_peer import transolver_answers
from flowfit.examples.cavity_cases import solve_case
from flowfit.surrogates.basis.proposals import propose_cases


def peers(sweeps=sweeps) -> Iterator[Row]:
    rows = []
    for name, train, test in sweeps():
        fit = train.fit()
        answer, claims = fit.surrogate.predict_cells(test.table), fit.accuracy()
        own = []
        for field, claim in claims["relative_l2"].items():
            truth = test.values(field)
            error = relative(answer[field], truth)
            covered = float((abs(answer[field] - truth) <= answer[f"{field}_uncertainty"]).mean())
            rivals = best_kernel(train, test, field), ezyrb_error(train, test, field)
            own.append((field, error, error / rivals[0], error / rivals[1], error / claim, covered))
        own = pd.DataFrame(own, columns=["field", "error", "scipy", "ezyrb", "claim", "covered"])
        errors = ", ".join(f"{row.field} {100 * row.error:.2g}%" for row in own.itertuples())
        spans = (f"{own[key].min():.2g} to {own[key].max():.2g}" for key in list(own)[2:])
        result = "{}; {} of scipy's; {} of EZyRB's; {} of the claim; {} within one sigma"
        yield (
            f"{name}, {len(train.table)} cases",
            result.format(errors, *spans),
            "no bad run: " + str(not claims["bad_runs"]),
        )
        rows.append(own)
    every = pd.concat(rows)
    yield "Over scipy's best kernel, geometric mean", f"{gmean(every['scipy']):.2f}", "0.6"
    worst = every["scipy"][every["error"] > 1e-4].max()
    yield "... at worst, above 0.01%", f"{worst:.2f}", "1.5"
    yield "Over EZyRB's, geometric mean", f"{gmean(every['ezyrb']):.3f}", "0.5"
    claims = f"{every['claim'].median():.2f}; {every['claim'].max():.2f}"
    yield "Real error over the claim: median; most", claims, "over 0.33; 1.5"
    yield "... fields over 1.5", f"{(every['claim'] > 1.5).sum()} of {len(every)}", "0"
    yield (
        "Errors within one sigma, median of the fields",
        f"{every['covered'].median():.0%}",
        "60 to 85%",
    )
    within = every["covered"].between(0.6, 0.85).sum(), (every["covered"] < 0.6).sum()
    yield "... fields within that; below it", "{}; {}".format(*within), f"{len(every)}; 0"


def with_outputs(part: Part) -> Part:
    """Add the cylinder's drag and Nusselt number, from the 64 cells on its wall."""
    x, y = (part.exports[0][axis].values - 0.2 for axis in "xy")
    wall = np.argsort(np.hypot(x, y))[:64]
    radius = np.hypot(x, y)[wall]
    gap, nu = radius - 0.05 * np.cos(np.pi / 64), part.table[["nu"]].values
    stress = nu * part.values("u")[:, wall] / gap - part.values("p")[:, wall] * x[wall] / radius
    nusselt = ((350 - part.values("T")[:, wall]) / gap).mean(axis=1) * 0.1 / 50
    return Part(part.table.assign(drag=stress.mean(axis=1) * 0.1 * np.pi, Nu=nusselt), part.exports)


def outputs() -> Iterator[Row]:
    train, test = (with_outputs(read(folder_of("cyl") / part)) for part in ("train", "test"))
    fit = train.fit(flowfit.FluidGanSettings(steps=6, outputs=("drag", "Nu")))
    answer = fit.surrogate.predict_outputs(test.table[["U", "nu"]])
    for name, claim in fit.accuracy()["outputs"].items():
        error = (answer[name] / test.table[name] - 1).abs().max()
        yield (
            f"cyl: {name}, the worst of 5; the claim",
            f"{error:.5%}; {claim['relative_error']:.5%}",
            "0.1%",
        )


def bad_run() -> Iterator[Row]:
    """One run of `spinning` and of `cyl` is stopped early, at a quarter of its iterations or so."""
    for name, run_name, iterations in (("cyl", "run09", 20), ("spinning", "run006", 15)):
        train, test = (read(folder_of(name) / part) for part in ("train", "test"))
        clean = train.fit().surrogate.predict_cells(test.table)
        with tempfile.TemporaryDirectory() as folder:
            case = Path(
                shutil.copytree(folder_of(name) / "train" / run_name, Path(folder) / "case")
            )
            for solved in case.glob("[1-9]*"):
                shutil.rmtree(solved)
            control = case / "system" / "controlDict"
            control.write_text(control.read_text().replace("1500", str(iterations)))
            foam_sweeps.foam("simpleFoam", case)
            (case.parent / "cases.csv").write_text("file,k\ncase,1\n")
            row = int(run_name[3:])
            train.exports[row] = train.exports[row].assign(read(case.parent).exports[0][[*"uvp"]])
        fit = train.fit()
        spoiled = fit.surrogate.predict_cells(test.table)
        ratio = max(
            relative(spoiled[f], test.values(f)) / relative(clean[f], test.values(f)) for f in "uvp"
        )
        named = list(fit.accuracy()["bad_runs"]) == [f"case {row + 1}"]
        yield (
            f"{name}, one run unconverged",
            f"named alone: {named}; {ratio:.2f} times the error",
            "2",
        )


def proposals() -> Iterator[Row]:
    """On the steady cavity, over the speeds of three walls."""
    x, y = (axis.ravel() for axis in np.meshgrid(*2 * [np.linspace(0, 1, 16)]))

    def solved(rows: np.ndarray) -> Part:
        cases = (solve_case(np.r_[row, np.zeros(5)], np.array([np.inf])) for row in rows)
        columns = [(x, y, *case.fields[0, :3].reshape(3, -1)) for case in cases]
        exports = [
            xr.Dataset({n: ("point", c) for n, c in zip("xyuvp", own, strict=True)})
            for own in columns
        ]
        return Part(pd.DataFrame(rows, columns=["top", "bottom", "left"]), exports)

    test, ratios = solved(np.random.default_rng(9).uniform(0.25, 1.15, (40, 3))), []
    for trial in range(5):
        first = solved(0.2 + qmc.LatinHypercube(3, rng=trial).random(15))
        fit = first.fit()
        errors = np.array(list(fit.accuracy()["relative_l2"].values()))
        basis = fit.contest.fits["interpolation"].model
        proposed = propose_cases(basis, fit.surrogate.layout, errors).drop(columns="file").values
        drawn = np.random.default_rng(trial).uniform(first.table.min(), first.table.max(), (10, 3))
        left = []
        for more in map(solved, (proposed, drawn)):
            both = Part(pd.concat([first.table, more.table]), first.exports + more.exports)
            answer = both.fit().surrogate.predict_cells(test.table, extrapolate=True)
            left.append(gmean([relative(answer[field], test.values(field)) for field in "uvp"]))
        ratios.append(left[0] / left[1])
    shown = f"{gmean(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    yield "Error with 10 proposed cases added to 15, over 10 random ones", shown, "0.7"


def afresh(settings=None, peer_seconds=lambda ours: ()) -> Iterator[Row]:
    folder, start = folder_of("bodies"), time.process_time()
    cases = flowfit.read_cases(flowfit.list_source(folder / "train"))
    fit = flowfit.fit_surrogate(cases, settings)
    seconds, test = time.process_time() - start, read(folder / "test")
    answer = fit.surrogate.predict(test.table, file=sorted((folder / "test").glob("run*")))
    rivals = {s: transolver_answers(read(folder / "train"), test, s) for s in peer_seconds(seconds)}
    for field, claim in fit.accuracy()["relative_l2"].items():
        truth, own = np.concatenate([one[field] for one in test.exports]), answer[field].values
        error = relative(own[np.isfinite(own)], truth)
        label = f"100 cases meshed afresh, {seconds:.0f} s of one core: {field}; the claim"
        yield label, f"{error:.2%}; {claim:.2%}", "2% in u and p"
        for allowed, (theirs, steps) in rivals.items():
            rival = relative(theirs[field], truth)
            label = f"... Transolver in {allowed:.0f} s, {steps:,} steps; ours over it"
            yield label, f"{rival:.2%}; {error / rival:.2f}", "0.5"


def command() -> Iterator[Row]:
    for name in ("cyl", "stepgeo", "step3d", "turbulent"):
        source = f"--params=source={folder_of(name).absolute() / 'train'}"
        with tempfile.TemporaryDirectory() as folder:
            done = measure([*FLOWFIT, "--pipeline=fluidgan", source], Path(folder))
        yield f"`fluidgan` on {name}, whole command", str(done), "30 s"


def thorough_large(side: int = 100, count: int = 50) -> Iterator[Row]:
    """An analytic jet, on a million hexahedra."""
    import pyvista

    mesh = pyvista.ImageData(dimensions=[side + 1] * 3, spacing=[1 / side] * 3)
    x, y, z = mesh.cell_centers().points.T.astype(np.float32)
    table = pd.DataFrame(
        1 + qmc.LatinHypercube(3, rng=0).random(count), columns=["U", "width", "bend"]
    )
    table.insert(0, "file", [f"case{number}.vti" for number in range(count)])
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name) / "jet").mkdir()
        for file, speed, width, bend in table.values:
            jet = speed * np.exp(-((y - 0.3 * bend * x) ** 2 + (z - 0.5) ** 2) * 30 / (width + x))
            mesh.cell_data["U"] = np.column_stack([jet, 0.3 * bend * jet, (z - 0.5) * jet])
            mesh.cell_data["p"] = -(jet**2) / 2
            mesh.save(folder / file, compression=None)
        table.to_csv(folder / "cases.csv", index=False)
        done = measure(
            [*FLOWFIT, "--pipeline=fluidgan", f"--params=source={folder}"], Path(name) / "run"
        )
        yield f"{count} cases of {side**3:,} cells", str(done), "600 s, 4 GB"
        surrogate = flowfit.load_surrogate(Path(name) / "run/data/06_models/jet")
        asked = {"U": 1.5, "width": 1.4, "bend": 1.6}
        seconds = min(
            timeit.repeat(lambda: surrogate.predict(asked), number=1, timer=time.process_time)
        )
        yield "... one answer, with its uncertainty", f"{seconds:.3f} CPU seconds", "0.1 s"


if __name__ == "__main__":
    rows = (peers, outputs, bad_run, proposals, afresh, command, thorough_large)
    variants = {
        "draws": partial(peers, draws),
        "afresh_basis": partial(afresh, BRIEF),
        "thorough_transolver": partial(afresh, peer_seconds=lambda ours: (ours, 300)),
    }
    run({row.__name__: row for row in rows} | variants)
