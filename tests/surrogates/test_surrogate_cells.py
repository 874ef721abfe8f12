"""Answers on the solver's own points: in 3D, on moving meshes and on meshes made afresh."""

import json
import tarfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import qmc

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Outline
from flowfit.fields.geometry.morph import match
from flowfit.fields.geometry.transfer import least_squares
from flowfit.surrogates.basis.proposals import propose_cases
from flowfit.surrogates.cells.sweeps import cases_from_sweep
from flowfit.surrogates.fit import fit_surrogate
from flowfit.surrogates.model_file import load_surrogate, save_surrogate
from flowfit.surrogates.settings import DiscriminatorSettings

CLOUD = np.random.default_rng(0).random((300, 3))


@pytest.fixture
def brief(tiny):
    return replace(tiny, steps=6)


def export(points, **fields):
    columns = dict(zip("xyz", points.T, strict=False)) | fields
    return xr.Dataset({name: ("point", values) for name, values in columns.items()})


def relative(predicted, truth):
    return np.sqrt(np.square(np.asarray(predicted) - truth).mean()) / np.std(truth)


def design(count, seed, *ranges):
    return qmc.scale(qmc.LatinHypercube(len(ranges), rng=seed).random(count), *np.transpose(ranges))


def layer(speed, viscosity, points=CLOUD):
    """A boundary layer, which depends on the Reynolds number alone but for its size."""
    x, y, z = points.T
    u = speed * np.tanh(0.2 * y * np.sqrt(speed / viscosity / (x + 0.2))) * (1 + z)
    return {"u": u, "k": 1e-3 * speed**2 * np.exp(-12 * y * (speed / viscosity / 100) ** 0.2)}


def layers(table, **columns):
    exports = [export(CLOUD, **layer(*row)) for row in table]
    return exports, {"speed": table[:, 0], "viscosity": table[:, 1]} | columns


TABLE = design(20, 0, (1, 3), (0.01, 0.04))
ASKED = design(30, 1, (1.1, 2.9), (0.012, 0.038))
QUESTIONS = {"speed": ASKED[:, 0], "viscosity": ASKED[:, 1]}


def test_a_3d_sweep_is_answered_on_its_points_as_well_as_it_claims(brief, tmp_path):
    drag = TABLE[:, 0] ** 2 * (TABLE[:, 1] / TABLE[:, 0]) ** 0.5 + TABLE[:, 0] ** 2 / 9
    settings = replace(brief, outputs=("drag",))
    fit = fit_surrogate(cases_from_sweep(*layers(TABLE, drag=drag), settings), settings)
    save_surrogate(fit.surrogate, tmp_path / "surrogate.safetensors")
    surrogate, claimed = load_surrogate(tmp_path), fit.accuracy()
    answer = surrogate.predict(QUESTIONS)
    np.testing.assert_array_equal(answer["z"][0], CLOUD[:, 2])
    for name in "uk":
        truth = np.array([layer(*row)[name] for row in ASKED])
        assert relative(answer[name], truth) < min(1e-4, 1.5 * claimed["relative_l2"][name])
        assert 0.35 < (abs(answer[name] - truth) <= answer[f"{name}_uncertainty"]).mean() < 0.99
    assert answer["k"].min() > 0 and not claimed["bad_runs"]
    expected = ASKED[:, 0] ** 1.5 * ASKED[:, 1] ** 0.5 + ASKED[:, 0] ** 2 / 9
    np.testing.assert_allclose(surrogate.predict_outputs(QUESTIONS)["drag"], expected, rtol=1e-4)
    with pytest.raises(FlowfitError, match="grid has 2 numbers, but the cases are 3D"):
        cases_from_sweep(*layers(TABLE), replace(brief, grid=(8, 8)))


@pytest.mark.parametrize("bad", [[4], [2, 11]])
def test_an_unconverged_run_is_named_and_spoils_nothing(brief, bad):
    exports, parameters = layers(TABLE)
    for row in bad:
        exports[row]["u"] = exports[row]["u"] * (1 - 0.02 * CLOUD[:, 0])
    fit = fit_surrogate(cases_from_sweep(exports, parameters), brief)
    assert sorted(fit.accuracy()["bad_runs"]) == sorted(f"case {row + 1}" for row in bad)
    truth = [layer(*row)["u"] for row in ASKED]
    assert relative(fit.surrogate.predict(QUESTIONS)["u"], truth) < 1e-4


def test_runs_that_blew_up_or_hold_gaps_are_named_and_left_out():
    exports, parameters = layers(TABLE)
    exports[1]["u"], exports[5]["u"] = exports[1]["u"] * 1e15, exports[5]["u"] * 1e3
    exports[8]["k"] = exports[8]["k"].where(CLOUD[:, 0] > 0.1)
    exports[9] = exports[9].assign(u=exports[9]["u"] * np.nan, k=exports[9]["k"] * np.nan)
    cases = cases_from_sweep(exports, parameters)
    assert set(cases.misfits) == {"case 2", "case 6", "case 9", "case 10"} and len(cases) == 16
    assert cases.layout.defined.all()
    onset = [export(CLOUD, u=CLOUD[:, 0] * max(speed - 2.7, 1e-9) ** 0.5) for speed in TABLE[:, 0]]
    assert not cases_from_sweep(onset, parameters).misfits


def test_a_column_that_follows_from_others_binds_questions_and_proposals(brief):
    drag = np.where(np.arange(len(TABLE)) % 7, TABLE[:, 0] ** 2, np.nan)
    columns = {"Re": (TABLE[:, 0] / TABLE[:, 1]).round(1), "drag": drag}
    settings = replace(brief, outputs=("drag",))
    fit = fit_surrogate(cases_from_sweep(*layers(TABLE, **columns), settings), settings)
    answer = fit.surrogate.predict_outputs(speed=2, viscosity=0.02, Re=100)
    assert answer["drag"].item() == pytest.approx(4, rel=1e-4)
    assert any("drag has no value for case 1, case 8" in note for note in fit.accuracy()["notes"])
    with pytest.raises(FlowfitError, match="which here give 100"):
        fit.surrogate.predict(speed=2, viscosity=0.02, Re=120)
    basis = fit.contest.fits["interpolation"].model
    proposed = propose_cases(basis, fit.surrogate.layout, np.ones(2))
    np.testing.assert_allclose(proposed["Re"], proposed["speed"] / proposed["viscosity"], rtol=2e-3)


def test_rows_in_another_order_are_the_same_cells(brief):
    exports, parameters = layers(TABLE[:8])
    shuffled = [exports[0], *(one.isel(point=slice(None, None, -1)) for one in exports[1:])]
    one, other = (cases_from_sweep(own, parameters) for own in (exports, shuffled))
    np.testing.assert_array_equal(one.shared, other.shared)


def test_points_that_move_with_a_parameter_are_predicted_too(brief):
    def duct(speed, height):
        return export(CLOUD * [1, height, 1], u=speed / height * np.sin(np.pi * CLOUD[:, 1]))

    table = design(10, 0, (1, 2), (0.5, 1))
    cases = cases_from_sweep([duct(*row) for row in table], {"U": table[:, 0], "h": table[:, 1]})
    answer = fit_surrogate(cases, brief).surrogate.predict(U=1.4, h=0.7).isel(sample=0)
    for name in ("y", "u"):
        np.testing.assert_allclose(answer[name], duct(1.4, 0.7)[name], atol=1e-4)


def around_a_disc(centre, radius, seed):
    """Potential flow past a disc, on points that were placed afresh."""
    x, y = np.meshgrid(np.linspace(0, 2, 49), np.linspace(0, 1, 25))
    z = x + 1j * y
    z[1:-1, 1:-1] += np.random.default_rng(seed).uniform(-0.01, 0.01, (23, 47, 2)) @ [1, 1j]
    z = z[np.abs(z - centre - 0.5j) > radius + 0.02] - centre - 0.5j
    z = np.r_[z, radius * np.exp(1j * (np.linspace(0, 2 * np.pi, 36)[1:] + seed))]
    return export(np.c_[z.real + centre, z.imag + 0.5], u=(1 - radius**2 / z**2).real)


@pytest.mark.parametrize("described", [True, False])
def test_cases_meshed_afresh_are_answered_at_a_new_mesh(brief, described):
    table = design(16, 0, (0.6, 1.1), (0.17, 0.27))
    exports = [around_a_disc(*row, seed) for seed, row in enumerate(table)]
    parameters = {"centre": table[:, 0], "radius": table[:, 1]} if described else {}
    fit = fit_surrogate(cases_from_sweep(exports, parameters), brief)
    new = around_a_disc(0.9, 0.2, 99)
    asked = {"centre": 0.9, "radius": 0.2} if described else {}
    answer = fit.surrogate.predict(asked, file=np.c_[new["x"], new["y"]])
    error = relative(answer["u"][0], new["u"].values)
    assert error < min(0.02 if described else 0.05, 1.5 * fit.accuracy()["relative_l2"]["u"])
    verdict = fit.surrogate.judge(answer, asked, file=np.c_[new["x"], new["y"]])
    assert verdict["realism"].shape == answer["u"].shape and 0 < verdict["score"] < 1
    with pytest.raises(FlowfitError, match="needs a `file`"):
        fit.surrogate.predict(asked)


def test_corners_are_matched_to_corners():
    def step(height, count):
        corners = np.array([(0, height), (1, height), (1, 0), (4, 0), (4, 2), (0, 2), (0, height)])
        shares = np.arange(6 * count) / count
        nodes = np.column_stack([np.interp(shares, range(7), axis) for axis in corners.T])
        return Outline(nodes, np.column_stack([np.arange(6 * count), np.roll(range(6 * count), 1)]))

    controls, moved = match(step(0.5, 10), step(1.2, 7), "the other")
    expected = np.c_[controls[:, 0], np.interp(controls[:, 1], [0, 0.5, 2], [0, 1.2, 2])]
    np.testing.assert_allclose(moved[controls[:, 0] < 4], expected[controls[:, 0] < 4], atol=1e-12)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_transfer_is_nearly_exact_for_a_quadratic(dimensions):
    sources, targets = CLOUD[:, :dimensions], 0.1 + 0.8 * CLOUD[:50, ::-1][:, :dimensions]
    moved = least_squares(sources, targets)(np.square(sources).sum(axis=1))
    np.testing.assert_allclose(moved, np.square(targets).sum(axis=1), atol=2e-3)


def test_three_values_make_no_small_claim(brief):
    x, y = CLOUD[:, :2].T

    def flow(angle, speed):
        return 4 * y * (1 - y) * np.tanh((angle - 20) / 3) + speed * x

    table = np.array([(angle, speed) for angle in (10, 20, 30) for speed in (1, 1.5, 2)])
    exports = [export(CLOUD, u=flow(*row)) for row in table]
    fit = fit_surrogate(
        cases_from_sweep(exports, {"angle": table[:, 0], "speed": table[:, 1]}), brief
    )
    answer, claimed = fit.surrogate.predict(angle=25, speed=1.5), fit.accuracy()
    error = answer["u"].values[0] - flow(25, 1.5)
    spread = np.std([one["u"] for one in exports])
    assert np.sqrt(np.square(error).mean()) / spread < claimed["relative_l2"]["u"]
    assert np.linalg.norm(error) < np.linalg.norm(answer["u_uncertainty"])
    assert claimed["three_valued"] == ["angle", "speed"]


@pytest.mark.parametrize("grid", [(16, 16), (6, 8, 6)])
def test_the_generator_alone_learns_a_sweep_at_its_own_points(tiny, grid):
    """The basis carries most sweeps, so nothing else would notice if the generator stopped."""
    points, table = CLOUD * [1, 1, len(grid) - 2], design(100, 0, (1, 3), (0.01, 0.04))
    exports = [export(points[:, : len(grid)], u=layer(*row, points)["u"]) for row in table]
    settings = replace(
        tiny, blend=False, grid=grid, steps=120, discriminator=DiscriminatorSettings(every=1)
    )
    cases = cases_from_sweep(exports, {"speed": table[:, 0], "viscosity": table[:, 1]}, settings)
    fit = fit_surrogate(cases, settings)
    claimed, truth = fit.accuracy(), [layer(*row, points)["u"] for row in ASKED]
    answer = fit.surrogate.predict_cells(QUESTIONS)
    allowed = 0.2 * claimed["baselines"]["mean_field"]["u"], 2 * claimed["relative_l2"]["u"]
    assert relative(answer["u"], truth) < min(allowed)
    assert claimed["interpolation_share"] == {"u": 0}
    of_others = answer.isel(sample=np.argsort(-ASKED[:, 0])[np.argsort(np.argsort(ASKED[:, 0]))])
    right, wrong = (fit.surrogate.judge(one, QUESTIONS)["score"] for one in (answer, of_others))
    assert right.mean() > wrong.mean() + 0.05
    spot = np.linalg.norm(points[:, :2] - 0.6, axis=1) < 0.2
    for jet in (-3, 3):
        answer["u"] += jet * spot
        assert fit.surrogate.judge(answer, QUESTIONS)["realism"][:, spot].mean() < right.mean() / 2
        answer["u"] -= jet * spot


def test_openfoam_cases_are_answered_on_their_stretched_mesh(flowfit, shared_data, tmp_path):
    pyvista = pytest.importorskip("pyvista")
    with tarfile.open(shared_data / "sweeps" / "stepgeo.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    train, test = tmp_path / "stepgeo" / "train", tmp_path / "stepgeo" / "test"
    table = pd.read_csv(train / "cases.csv")
    table["=flow [m^2/s]"] = table["U [m/s]"] * table["h [m]"]
    table.to_csv(train / "cases.csv", index=False)
    trained = flowfit("--pipeline=fluidgan", f"--params=source={train},fluidgan.outputs==flow")
    report = trained.data / "08_reporting" / "train"
    assert list(pd.read_csv(report / "next_cases.csv")) == list(table)[:3]
    asked = pd.read_csv(test / "cases.csv")
    asked.drop(columns="file").to_csv(tmp_path / "asked.csv", index=False)
    flowfit("--pipeline=fluidgan_predict", f"--params=source={tmp_path / 'asked.csv'},model=train")

    folder = trained.data / "07_model_output" / "asked"
    cells, claimed = (
        xr.load_dataset(folder / "cells.nc"),
        json.loads((report / "fluidgan.json").read_text()),
    )
    reader = pyvista.OpenFOAMReader(test / "run01" / "case.foam")
    reader.set_active_time_value(reader.time_values[-1])
    truth, ours = (
        reader.read()["internalMesh"],
        pyvista.read(folder / "paraview" / "question_2.vtu"),
    )
    np.testing.assert_allclose(ours.points, truth.points, atol=1e-6)
    assert relative(ours.cell_data["U"], truth.cell_data["U"]) < 0.005
    np.testing.assert_array_equal(cells["p"][1], ours.cell_data["p"])
    assert (cells.attrs["model"], cells.attrs["model_id"]) == ("train", claimed["model_id"])
    assert not (folder / "prediction.nc").exists()
    flow = pd.read_csv(folder / "outputs.csv")["'=flow [m^2/s]"]
    np.testing.assert_allclose(flow, asked["U [m/s]"] * asked["h [m]"], rtol=1e-3)
