from dataclasses import replace

import numpy as np
import pytest
import torch

from flowfit.examples.cavity_cases import cavity_layout, solve_case
from flowfit.fields.errors import FlowfitError
from flowfit.surrogates.cases.conditions import describe_parameter, lay_out, patterns
from flowfit.surrogates.cases.encoding import Clock, fit_encoding
from flowfit.surrogates.cases.symmetry import inverse, symmetry_table, turn
from flowfit.surrogates.fluidgan.pool import Pool

CONDITIONS = np.array([1.5, -0.3, 0.7, -2, 3, 17, 8, 11])
CPU = torch.device("cpu")


def conditions_of(channels):
    u, v, _, heat = channels.reshape(4, 16, 16)
    walls = [u[-1], u[0], v[:, 0], v[:, -1], heat[-1], heat[0], heat[:, 0], heat[:, -1]]
    return np.array([wall[8] for wall in walls], float)


def test_the_inputs_are_the_first_frame():
    layout = cavity_layout()
    inputs = lay_out(layout, CONDITIONS[None], patterns(layout))
    np.testing.assert_allclose(inputs[0], solve_case(CONDITIONS, np.zeros(1)).fields.ravel(), 1e-6)


def test_values_gradients_and_initial_conditions_have_their_places():
    imposed = {"wall": "T left right", "flux": "T top gradient", "start": "T initial"}
    values = np.array([1.0, 2.0])
    parameters = [describe_parameter(n, values, "", ["T"], imposed) for n in (*imposed, "load")]
    layout = replace(cavity_layout(), inputs=("T", "T gradient", "load"), parameters=parameters)
    heat, flux, load = lay_out(layout, np.array([[300, 5e4, 280, 7]]), patterns(layout)).reshape(
        3, 16, 16
    )
    assert (heat[:, [0, -1]] == 300).all() and (heat[1:-1, 1:-1] == 280).all()
    assert (flux[-1] == 5e4).all() and not flux[:-1].any()
    assert (load == 7).all()


@pytest.mark.parametrize("declaration", ["T", "top", "q top", "T initial gradient", "T lid"])
def test_a_wrong_declaration_is_named(declaration):
    with pytest.raises(FlowfitError, match=r"fluidgan\.imposed\.a"):
        describe_parameter("a", np.ones(2), "", ["T"], {"a": declaration})


def test_only_a_sweep_by_factors_is_logarithmic():
    def logarithmic(values):
        return describe_parameter("a", values, "", [], {}).logarithmic

    assert logarithmic(np.geomspace(1e3, 1e6, 9))
    assert not logarithmic(np.linspace(1, 100, 9))
    assert not logarithmic(np.linspace(0, 1, 9) ** 3)


def test_each_symmetry_turns_a_solution_into_a_solution(cavities):
    layout, times = cavities.training.layout, np.array([1.0])
    table = symmetry_table(layout, layout.fields)
    assert len(np.unique(table, axis=0)) == 8
    inputs = np.tile(lay_out(layout, CONDITIONS[None], patterns(layout)), (8, 1))
    fields = np.tile(solve_case(CONDITIONS, times).fields.ravel(), (8, 1))
    for turned, expected in zip(turn(inputs, table), turn(fields, table), strict=True):
        solved = solve_case(conditions_of(turned), times).fields.ravel()
        np.testing.assert_allclose(solved, expected, atol=2e-3)
    np.testing.assert_array_equal(turn(turn(fields, table), inverse(table)), fields)


def test_augmented_samples_are_solutions(cavities):
    encoding = fit_encoding(cavities.training)
    torch.manual_seed(0)
    batch = Pool(cavities.training, encoding, CPU).draw(4)
    grid = np.arange(12001) * 0.005
    for inputs, clock, fields in zip(*(part.numpy() for part in batch), strict=True):
        conditions = conditions_of(encoding.inputs.undo(inputs.ravel()))
        time = grid[np.abs(encoding.clock.read(grid) - clock).argmin(keepdims=True)]
        solved = encoding.fields.apply(solve_case(conditions, time).fields)
        np.testing.assert_allclose(solved[0], fields.ravel(), atol=0.01)


def test_a_set_that_does_not_fit_passes_through_a_bounded_pool(cavities):
    encoding, capacity = fit_encoding(cavities.training), 2_000_000
    pools = [
        Pool(cavities.test.take(np.arange(30) % 3), encoding, CPU, s, capacity) for s in (0, 1)
    ]
    assert not pools[0].whole
    assert all(0.8 * capacity < p.values.nbytes + p.inputs.nbytes <= capacity for p in pools)
    assert not torch.equal(pools[0].clock[:20], pools[1].clock[:20])


@pytest.mark.parametrize("logarithmic", [False, True])
def test_the_clock_runs_from_zero_to_one(logarithmic):
    clock, times = Clock(100, 160, logarithmic), np.array([100.0, 101, 130, 160])
    assert clock.read(times)[[0, -1]] == pytest.approx([0, 1])
    assert clock.times_at(clock.attention(times)) == pytest.approx(times, abs=1e-3)
