"""A body that moves has a mask for each frame, or for each pair."""

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Recording
from flowfit.fields.velocity import Flag
from flowfit.flows.particles import Camera, render_sequence
from flowfit.formats.images.masks import read_masks
from flowfit.piv.measure import measure_velocity
from flowfit.piv.passes import pairs
from flowfit.runtime.context import Runtime

SHAPE = (128, 192)


@pytest.fixture
def scene(flow, monkeypatch):
    """Frames in which a speckled disc crosses the flow and a still pattern, and its masks."""
    monkeypatch.setattr(pairs, "CHUNK_PIXELS", 3 * SHAPE[0] * SHAPE[1])
    rows, columns = np.indices(SHAPE)
    masks = np.array([np.hypot(rows - 60, columns - 150 + 9 * k) < 28 for k in range(12)])
    speckle, dirt = render_sequence(flow, Camera(SHAPE, background=0), 0, 9, 2, seed=1)
    disc = np.array([np.roll(speckle, -9 * k, axis=1) for k in range(12)])
    fluid = render_sequence(flow, Camera(SHAPE), 0, 1, 12) + dirt // 2
    return np.where(masks, disc, fluid), masks


@pytest.mark.parametrize("sequencing", ["consecutive", "pairs"])
@pytest.mark.parametrize("each", ["frame", "pair"])
def test_vectors_on_a_moving_body_are_flagged(each, sequencing, scene, flow, measure, errors, rms):
    frames, masks = scene
    swept = (masks[:-1] | masks[1:])[:: 1 if sequencing == "consecutive" else 2]
    velocity = measure(frames, sequencing, masks if each == "frame" else swept)
    rows, columns = (np.rint(at).astype(int) for at in (127 - velocity["y"], velocity["x"]))
    on_body = swept[:, rows][..., columns]
    assert (velocity["flag"].values[on_body] == Flag.MASKED).all()
    assert velocity["u"].notnull().values[~on_body].mean() > 0.9
    assert rms(errors(velocity, flow)) < 0.06


def test_a_pairs_mask_spares_its_neighbours(scene, measure):
    masks = np.zeros((11, *SHAPE), bool)
    masks[4, 100:] = True
    low = measure(scene[0], "consecutive", masks)["flag"].sel(y=slice(None, 25))
    assert np.flatnonzero((low == Flag.MASKED).any(["x", "y"])).tolist() == [4]


def test_masks_come_from_a_folder_a_glob_or_a_stack(scene, tmp_path):
    frames, masks = scene
    masks[0] = False
    (folder := tmp_path / "masks").mkdir()
    for index, mask in enumerate(masks):
        iio.imwrite(folder / f"body{index}.png", mask.astype(np.uint8) * 255)
    tifffile.imwrite(tmp_path / "stack.tif", masks.astype(np.uint8))
    for source in (folder, folder / "*.png", tmp_path / "stack.tif"):
        assert np.array_equal(list(read_masks(source, SHAPE)), masks)
    assert np.array_equal(read_masks(folder / "body3.png", SHAPE), masks[3])

    recording, runtime = Recording(frames, "pairs"), Runtime(checkpoints=tmp_path / "kept")
    for _ in range(2):  # A mask that was painted over is not met in a checkpoint.
        read = measure_velocity(recording, runtime=runtime, mask=read_masks(folder, SHAPE))
        xr.testing.assert_identical(read, measure_velocity(recording, mask=masks))
        masks[2, :40] = True
        iio.imwrite(folder / "body2.png", masks[2].astype(np.uint8) * 255)

    with pytest.raises(FlowfitError, match="3 masks, for 12 frames in 6 pairs"):
        measure_velocity(recording, mask=read_masks(folder / "body[123].png", SHAPE))
    with pytest.raises(FlowfitError, match="but the frames are 64 × 64"):
        read_masks(folder, (64, 64))
    with pytest.raises(FlowfitError, match=r"piv\.mask=.* does not exist"):
        read_masks(tmp_path / "absent", SHAPE)
