"""The FluidGAN authors' HDF5 layout, and questions that are written in it.

The dataset `data` is (sample, y, x, channel): C inputs, and for training then C targets. Its
attribute `channels` names them, and the one named `t` is time.
"""

import re
from pathlib import Path

import h5py
import numpy as np

from flowfit.fields.cases import MOST_NODES, Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import listed, reading

TIME = "t"

MOST_SAMPLES = 100_000_000
MOST_CHANNELS = 64
MOST_QUESTION_VALUES = 500_000_000


def is_hdf5(path: Path) -> bool:
    """Say whether `path` is meant as such a file, by its name or its content."""
    return path.suffix.lower() in (".h5", ".hdf5", ".hdf", ".he5") or h5py.is_hdf5(path)


def open_data(
    file: h5py.File, path: Path, halves: int
) -> tuple[h5py.Dataset, tuple[str, ...] | None]:
    """Return `data`, and the names that the file gives its channels."""
    data = file.get("data")
    wanted = f"a dataset `data` of real numbers, shaped (N, H, W, {'2C' if halves == 2 else 'C'})"
    if not isinstance(data, h5py.Dataset):
        raise FlowfitError(f"{path.name} holds {listed(file) or 'nothing'}, but needs {wanted}.")
    shape: tuple[int, ...] = data.shape or ()
    if len(shape) != 4 or 0 in shape or shape[3] % halves or data.dtype.kind not in "fiu":
        flat = " A surrogate is 2D, so export one plane of a 3D case." if len(shape) == 5 else ""
        raise FlowfitError(f"{path.name} needs {wanted}, but it is {shape} of {data.dtype}.{flat}")
    if not (
        shape[0] <= MOST_SAMPLES
        and min(shape[1:3]) >= 4
        and shape[1] * shape[2] <= MOST_NODES
        and shape[3] <= halves * MOST_CHANNELS
    ):
        raise FlowfitError(
            f"`data` in {path.name} is {shape}. The limits are {MOST_SAMPLES:,} samples, 4 × 4 to "
            f"{MOST_NODES:,} nodes and {MOST_CHANNELS} channels, which come last."
        )
    stated = data.attrs.get("channels", file.attrs.get("channels"))
    if stated is None:
        return data, None
    words = [word.decode() if isinstance(word, bytes) else str(word) for word in np.ravel(stated)]
    names = tuple(map(str.strip, re.findall(r"[^\s,;]+", words[0]) if len(words) == 1 else words))
    count = shape[3] // halves
    names = names[:count] if names[:count] == names[count:] else names
    usable = {name for name in names if "/" not in name} - {"x", "y", "sample", ""}
    if len(names) != count or len(usable) != count:
        raise FlowfitError(
            f"The attribute `channels` in {path.name} lists {listed(names)}, but `data` has "
            f"{count} channels. Give each a name of its own, without / and other than x, y "
            "and sample."
        )
    return data, names


def sample_times(samples: Values, channel: int, path: Path) -> Values:
    """Return the one time that each of `samples` holds in `channel`."""
    nodes = samples[..., channel].reshape(len(samples), -1)
    earliest, latest = np.fmin.reduce(nodes, axis=1), np.fmax.reduce(nodes, axis=1)
    if not np.allclose(earliest, latest, rtol=1e-6, atol=0):
        raise FlowfitError(
            f"The channel t in {path.name} must hold one time throughout each sample, and does "
            "not. If it is not the time, name the channels in the attribute `channels`."
        )
    return latest.astype(float)


def read_inputs(path: Path, layout: Layout) -> dict[str, Values]:
    """Return the questions in `path`: `inputs` as (sample, channel, y, x), and any `t`."""
    expected = layout.channels
    with reading(path, "HDF5"), h5py.File(path, "r", locking=False) as file:
        data, names = open_data(file, path, halves=1)
        names = names or expected
        if data.shape[1:] != (*layout.shape, len(expected)) or set(names) != set(expected):
            raise FlowfitError(
                f"`data` in {path.name} is {data.shape}, but the surrogate takes "
                f"(N, {layout.shape[0]}, {layout.shape[1]}, {len(expected)}): the input channels "
                f"{listed(expected)}, without targets."
            )
        if data.size > MOST_QUESTION_VALUES:
            raise FlowfitError(
                f"{path.name} holds {data.size:,} values, over the limit of "
                f"{MOST_QUESTION_VALUES:,}. Ask in several files."
            )
        samples = data[...]
    inputs = np.moveaxis(samples[..., [names.index(name) for name in layout.inputs]], -1, 1)
    times = {} if layout.steady else {TIME: sample_times(samples, names.index(TIME), path)}
    return {"inputs": inputs, **times}


def write_inputs(samples: Values, channels: list[str], path: Path) -> None:
    """Write questions, (sample, y, x, channel), as `read_inputs` takes them."""
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=samples).attrs["channels"] = channels
