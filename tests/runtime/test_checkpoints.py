"""Work in progress comes back as it was, and only for the same inputs."""

import os
import time
from dataclasses import make_dataclass

import numpy as np
import pytest
import torch
import xarray as xr

from flowfit.runtime.checkpoint import fingerprint
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.runtime.versions import source_digest, versions


def test_state_comes_back_only_for_the_same_inputs(tmp_path):
    runtime = Runtime(checkpoints=tmp_path)
    runtime.checkpoint("fit", 1).save({"w": torch.ones(2), 3: [np.arange(2), None, 0.1]})
    state = runtime.checkpoint("fit", 1).load()
    assert torch.equal(state["w"], torch.ones(2))
    assert [state[3][0].tolist(), *state[3][1:]] == [[0, 1], None, 0.1]
    assert runtime.checkpoint("fit", 2).load() is None
    assert IN_PROCESS.checkpoint("fit", 1).load() is None


@pytest.mark.parametrize("updated", ["flowfit", "torch"])
def test_the_work_of_other_code_is_not_taken_up(tmp_path, monkeypatch, updated):
    runtime = Runtime(checkpoints=tmp_path)
    runtime.checkpoint("fit").save(1)
    assert runtime.checkpoint("fit").load() == 1
    monkeypatch.setitem(versions(), updated, "next")
    assert runtime.checkpoint("fit").load() is None


def test_the_version_follows_the_code_that_computes_and_nothing_else(tmp_path):
    def digest(copy, solver, page):
        for name, text in (("piv/kernels/solver.py", solver), ("reports/page.py", page)):
            (tmp_path / copy / name).parent.mkdir(parents=True)
            (tmp_path / copy / name).write_bytes(text)
        return source_digest(tmp_path / copy)

    first = digest("first", b"order = 1\n", b"")
    assert digest("windows", b"order = 1\r\n", b"colour = 2") == first
    assert digest("pulled", b"order = 2\n", b"") != first


def test_a_damaged_checkpoint_is_work_to_do_again(tmp_path):
    checkpoint = Runtime(checkpoints=tmp_path).checkpoint("fit")
    checkpoint.save({"w": np.ones(1000)})
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:500])
    assert checkpoint.load() is None


def test_a_fingerprint_sees_every_change(tmp_path):
    values = np.zeros(5000)
    changed = values.copy()
    changed[2500] = 1e-300  # An array's repr leaves out its middle.
    field = xr.Dataset({"u": ("x", values)})
    holder = make_dataclass("Holder", ["values"])
    parts = [
        holder(values),
        holder(changed),
        values,
        changed,
        values.reshape(2, -1),
        {"u": values},
        {"u": changed},
        field,
        field.assign(u=("x", changed)),
        field.assign(u=field["u"].assign_attrs(units="px")),
        field.assign_attrs(window=0.1),
        field["u"],
        field["u"].copy(data=changed),
        torch.from_numpy(values),
        torch.from_numpy(changed),
    ]
    assert len({fingerprint(part) for part in parts}) == len(parts)


def test_a_file_replaced_under_its_old_date_is_another_file(tmp_path):
    old, new = tmp_path / "frame.tif", tmp_path / "new.tif"
    old.write_text("a")
    before, status = fingerprint(old), old.stat()
    time.sleep(0.02)  # One tick of the file system's clock.
    new.write_text("b")
    os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
    new.replace(old)
    assert fingerprint(old) != before


def test_a_resumed_map_does_only_what_is_missing_or_damaged(tmp_path):
    runtime, sent = Runtime(checkpoints=tmp_path), []
    stores = {item: runtime.checkpoint("work", item) for item in range(4)}
    stores[0].save(0)
    stores[2].path.write_bytes(b"cut off")

    def squares():
        return dict(runtime.map_resumably(lambda x: x * x, stores, lambda x: sent.append(x) or x))

    assert squares() == squares() == {0: 0, 1: 1, 2: 4, 3: 9}
    assert sorted(sent) == [1, 2, 3]
