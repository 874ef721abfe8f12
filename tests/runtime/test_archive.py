"""One serialiser for checkpoints, models and what nodes hand on."""

import json
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
import xarray as xr
from safetensors.numpy import save

from flowfit.fields.results import Verdict, Viscosity
from flowfit.runtime.archive import FORMAT, UnreadableArchive, read_archive, write_archive


def again(value, folder):
    write_archive(value, folder / "a.safetensors")
    return read_archive(folder / "a.safetensors")


def test_records_and_containers_keep_their_types(tmp_path):
    answer = Viscosity(Verdict.IDENTIFIED, "ν", 1e-6, (1.0, float("inf")), sensitivity={"dt": -1})
    value = {1: [answer, (None, True)], ("a", 2): Path("/x"), "array": {"part": "text"}}
    loaded = again(value, tmp_path)
    assert loaded == value
    assert loaded[1][0].verdict is Verdict.IDENTIFIED


def test_arrays_keep_values_shapes_and_labels(tmp_path):
    strided = np.arange(12.0).reshape(3, 4).T[::2]
    field = xr.Dataset(
        {"u": (("name", "x"), strided, {"units": "m/s"})}, {"name": ["a", "bc"]}, {"notes": "µ"}
    )
    others = [np.array(3.0), np.zeros((0, 2)), strided > 2, torch.ones(2), torch.zeros(2)]
    loaded, u, *rest = again([field, field.u, *others], tmp_path)
    xr.testing.assert_identical(loaded, field)
    xr.testing.assert_identical(u, field.u)
    for found, wanted in zip(rest, others, strict=True):
        assert type(found) is type(wanted)
        np.testing.assert_array_equal(found, wanted, strict=True)


def test_an_array_keeps_its_order_in_memory_and_the_file_its_readers(tmp_path):
    columns = np.arange(6.0).reshape(2, 3).T
    loaded = again(columns, tmp_path)
    assert np.isfortran(loaded) and np.array_equal(loaded, columns)
    (tmp_path / "plain").touch()
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


def test_what_would_lose_part_of_itself_is_refused(tmp_path):
    class Measured(float):
        uncertainty = 0.1

    with pytest.raises(TypeError, match="Measured"):
        again(Measured(1.0), tmp_path)


@pytest.mark.parametrize("name", ["builtins:dict", "flowfit.runtime.files:Path"])
def test_a_file_builds_only_flowfits_records(tmp_path, name):
    outline = json.dumps({"part": name, "members": {}})
    (tmp_path / "a").write_bytes(save({}, {"format": FORMAT, "outline": outline}))
    with pytest.raises(UnreadableArchive, match="no record"):
        read_archive(tmp_path / "a")


def test_an_array_that_was_stored_is_freed_with_its_last_reference(tmp_path):
    array = np.zeros(3)
    alive = weakref.ref(array)
    write_archive({"a": array}, tmp_path / "a.safetensors")
    del array
    assert alive() is None
