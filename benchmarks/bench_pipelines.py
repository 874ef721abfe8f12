"""Each pipeline through the command and through Python, at a usual size and at ten times it.

    python -m benchmarks.bench_pipelines [row ...]

Any training is cut to a few steps, whose cost does not depend on the data, so that the rows show
all that does: reading, PIV, simulation, the verdict, the evaluation and the reports. Python's rows
call the library, which draws no report and keeps no checkpoint or MLflow run.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.command import FLOWFIT, measure

STEPS = 50
IMAGES = "sequencing=consecutive,dt=8 ms,pixel_size=40 um"

ROWS = {
    "piv": (20, "pairs of 256²", IMAGES),
    "viscosity": (16_384, "rows of CSV", f"density=1,pinn.steps={STEPS}"),
    "piv_viscosity": (20, "pairs of 256²", f"{IMAGES},pinn.steps={STEPS}"),
    "fluidgan": (50, "cases to simulate", f"fluidgan.test_cases=20,fluidgan.steps={STEPS}"),
    "fluidgan_predict": (100, "questions", "model=fluidgan-50"),
}
"""The usual size, what it counts, and the settings."""

STUDIES = {
    "viscosity_studies": ("viscosity_studies.points", 64, "points in a slice"),
    "fluidgan_studies": ("fluidgan_studies.amounts", 12, "cases"),
}
"""The setting that is multiplied, at `--env=test`: whole studies take up to an hour."""

MISTAKES = {
    "A mistyped setting": "pinn.stpes=100",
    "A wrong unit": "dt=5 kg",
    "A missing calibration": "source=../images-20,sequencing=consecutive",
}


def make_input(pipeline: str, size: int, folder: Path) -> str:
    """Write the pipeline's input, and return the setting that names it."""
    import numpy as np
    import pandas as pd
    import tifffile

    from flowfit.examples import decaying_water
    from flowfit.flows.particles import Camera, render_sequence
    from flowfit.flows.sampling import sample_flow
    from flowfit.flows.turbulence import decaying_flow

    chance = np.random.default_rng(0)
    if pipeline == "fluidgan":
        return f"fluidgan.cases={size}"
    if pipeline == "fluidgan_predict":
        table = pd.DataFrame({"top_speed": chance.uniform(-1, 1, size), "t": 10.0})
    elif pipeline == "viscosity":
        position = chance.uniform(0, np.pi, (2, size // 16))
        table = sample_flow(decaying_flow(0.01, 2, 0), np.linspace(0, 2, 16), position).to_pandas()
    else:
        images = folder / f"images-{size}"
        if not images.exists():
            images.mkdir()
            flow, camera = decaying_water.flow(0, size + 1), Camera((256, 256), 40e-6)
            for number, frame in enumerate(render_sequence(flow, camera, 0, 0.008, size + 1)):
                tifffile.imwrite(images / f"{number}.tif", frame)
        return f"source={images}"
    table.to_csv(folder / f"{pipeline}-{size}.csv", index=False)
    return f"source={folder / f'{pipeline}-{size}.csv'}"


def through_python(pipeline: str, given: str) -> None:
    """Do the pipeline's work with the library."""
    import flowfit

    with flowfit.open_executor() as (executor, workers):
        runtime = flowfit.Runtime(executor=executor, workers=workers)
        if pipeline == "fluidgan":
            from flowfit.examples.cavity_cases import simulate_cavities

            settings = flowfit.FluidGanSettings(cases=int(given), test_cases=20, steps=STEPS)
            cases = simulate_cavities("cases", settings, runtime=runtime)
            flowfit.fit_surrogate(cases, settings, runtime=runtime).accuracy()
            return
        files = flowfit.list_source(given)
        if pipeline == "fluidgan_predict":
            import pandas as pd

            flowfit.load_surrogate("data/06_models/fluidgan-50").predict(**pd.read_csv(given))
            return
        if pipeline == "viscosity":
            samples = flowfit.read_samples(files, flowfit.ReadSettings(density=1))
        else:
            frames = flowfit.open_recording(files, "consecutive").frames
            recording = flowfit.Recording(frames, "consecutive", dt=0.008, pixel_size=40e-6)
            velocity = flowfit.measure_velocity(recording, runtime=runtime)
            if pipeline == "piv":
                return
            samples = flowfit.velocity_samples(velocity)
        flowfit.measure_viscosity(samples, flowfit.PinnSettings(steps=STEPS), runtime=runtime)


def rows(pipeline: str, folder: Path) -> None:
    """Print the pipeline's two rows."""
    usual, counted, settings = ROWS[pipeline]
    for size in (usual, 10 * usual):
        given = make_input(pipeline, size, folder)
        params = f"--params={given},{settings},study={pipeline}-{size}"
        command = measure([*FLOWFIT, f"--pipeline={pipeline}", params], folder / "project")
        code = (
            f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); "
            "from benchmarks.bench_pipelines import through_python as go; go(*sys.argv[1:])"
        )
        call = [sys.executable, "-c", code, pipeline, given.partition("=")[2]]
        python = measure(call, folder / "project")
        print(f"| `{pipeline}` | {size:,} {counted} | {command} | {python} |", flush=True)


def study_rows(pipeline: str, folder: Path) -> None:
    """Print a study's two rows. Its cells are the library calls of the other rows."""
    setting, usual, counted = STUDIES[pipeline]
    for size in (usual, 10 * usual):
        params = f"--params={setting}={size},study={pipeline}-{size}"
        command = measure(
            [*FLOWFIT, f"--pipeline={pipeline}", "--env=test", params], folder / "project"
        )
        print(f"| `{pipeline} --env=test` | {size:,} {counted} | {command} | |", flush=True)


def mistakes(folder: Path) -> None:
    """Print how long each mistake takes to be reported, in a folder that has seen no run."""
    make_input("piv", 20, folder)
    print("\n| Mistake | Reported after | Target |\n|---|---|---|")
    for name, params in MISTAKES.items():
        command = [*FLOWFIT, "--pipeline=piv_viscosity", f"--params={params}"]
        refused = measure(command, folder / name, check=False)
        assert refused.output.splitlines()[-1].startswith("Error: "), refused.output
        print(f"| {name} | {refused.seconds:.1f} s | 5 s |")


def main(names: list[str]) -> None:
    """Run the rows called `names`. fluidgan_predict needs the model that fluidgan trains."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print("| Pipeline | Size | Command | Python |\n|---|---|---|---|")
        for name in ROWS:
            if name in names or (name == "fluidgan" and "fluidgan_predict" in names):
                rows(name, folder)
        for name in filter(names.__contains__, STUDIES):
            study_rows(name, folder)
        if "mistakes" in names:
            mistakes(folder)


if __name__ == "__main__":
    main(sys.argv[1:] or [*ROWS, *STUDIES, "mistakes"])
