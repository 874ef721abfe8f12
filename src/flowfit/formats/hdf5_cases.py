"""Training cases and questions in the FluidGAN authors' HDF5 layout.

The dataset `data` is (sample, y, x, channel): for training, C inputs and then C targets. Its
attribute `channels` names them, and the one named `t` is time. Cases stay on disk.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from flowfit.fields.cases import MOST_NODES, Case, Cases, Frames, Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import listed, reading
from flowfit.runtime.checkpoint import fingerprint
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.runtime.files import require_room

DEFAULT_CHANNELS = {4: ("u", "v", "p", "T"), 5: ("u", "v", "p", "T", "t")}
TIME = "t"

VALUES_AT_ONCE = 8_000_000
MOST_SAMPLES = 100_000_000
MOST_CHANNELS = 64
MOST_QUESTION_VALUES = 500_000_000


def holds_cases(path: Path) -> bool:
    """Say whether `path` is meant as such a file, by its name or its content."""
    return path.suffix.lower() in (".h5", ".hdf5", ".hdf", ".he5") or h5py.is_hdf5(path)


@dataclass(frozen=True, eq=False)
class _Shelf:
    """`rows[starts[k]:starts[k + 1]]` are the samples of case k, in order of time."""

    path: Path
    rows: NDArray[np.intp]
    starts: NDArray[np.intp]
    sample_times: Values
    inputs: list[int]
    targets: list[int]

    @cached_property
    def _data(self) -> h5py.Dataset:
        return h5py.File(self.path, "r", locking=False)["data"]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_data"}

    def times(self, index: int) -> Values:
        return self.sample_times[self.rows[self.starts[index] : self.starts[index + 1]]]

    def read(self, index: int, frames: Frames) -> Case:
        rows = self.rows[self.starts[index] : self.starts[index + 1]][frames]
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
        samples = np.concatenate([self._data[run[0] : run[-1] + 1] for run in runs])
        samples = np.moveaxis(samples, -1, 1)
        conditions, fields = samples[0, self.inputs].astype(float), samples[:, self.targets]
        name = f"sample {rows[0]}"
        return Case(conditions, self.sample_times[rows], fields.astype(float), name=name)


def _open(file: h5py.File, path: Path, halves: int) -> tuple[h5py.Dataset, tuple[str, ...] | None]:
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


def _blocks(data: h5py.Dataset) -> Iterator[tuple[int, Values]]:
    size = max(1, VALUES_AT_ONCE // int(np.prod(data.shape[1:])))
    for start in range(0, len(data), size):
        yield start, data[start : start + size]


def _times(samples: Values, channel: int, path: Path) -> Values:
    nodes = samples[..., channel].reshape(len(samples), -1)
    earliest, latest = np.fmin.reduce(nodes, axis=1), np.fmax.reduce(nodes, axis=1)
    if not np.allclose(earliest, latest, rtol=1e-6, atol=0):
        raise FlowfitError(
            f"The channel t in {path.name} must hold one time throughout each sample, and does "
            "not. If it is not the time, name the channels in the attribute `channels`."
        )
    return latest.astype(float)


def read_cases(path: Path, scratch: Path | None = None, runtime: Runtime = IN_PROCESS) -> Cases:
    """Return the cases in `path`, after one pass to check and group its samples.

    Samples whose inputs differ only in time are one case. A compressed file is slow to read
    out of order, so it is copied, unpacked, into the folder `scratch` if there is one.
    """
    with reading(path, "HDF5"), h5py.File(path, "r", locking=False) as file:
        data, names = _open(file, path, halves=2)
        count = data.shape[3] // 2
        if not (names := names or DEFAULT_CHANNELS.get(count)):
            raise FlowfitError(
                f"{path.name} has {count} channels and does not name them. Give `data` an "
                "attribute `channels`, such as ['u', 'v', 't']."
            )
        survey = _Survey(path, names, data)
        for start, block in _blocks(data):
            survey.add(start, block)
            runtime.progress("Checking the cases", start + len(block), len(data))
        unpacked = scratch / "unpacked.h5" if scratch and data.chunks else None
        if unpacked:
            unpacked.parent.mkdir(parents=True, exist_ok=True)
            unpacked.unlink(missing_ok=True)
            require_room(unpacked.parent, data.nbytes)
            with h5py.File(unpacked, "w", locking=False) as copy:
                plain = copy.create_dataset("data", data.shape, data.dtype)
                for start, block in _blocks(data):
                    plain[start : start + len(block)] = block
    return survey.cases(unpacked or path)


class _Survey:
    """What one pass learns: each sample's case and time, the solids, and copied channels."""

    def __init__(self, path: Path, names: tuple[str, ...], data: h5py.Dataset) -> None:
        self.path, self.names = path, names
        self.inputs = [index for index, name in enumerate(names) if name != TIME]
        self.targets = [len(names) + index for index in self.inputs]
        self.owner, self.times = np.empty(len(data), np.intp), np.zeros(len(data))
        self.known: dict[bytes, int] = {}
        self.first = data[0][..., self.targets]
        self.defined = np.isfinite(self.first)
        self.copied, self.constant = np.ones((2, len(self.inputs)), bool)

    def add(self, start: int, block: Values) -> None:
        # Adding zero makes -0.0 and 0.0 the same bytes.
        inputs, targets = (
            np.ascontiguousarray(block[..., self.inputs] + 0),
            block[..., self.targets],
        )
        faults = (np.isfinite(targets) != self.defined) | (~np.isfinite(inputs) & self.defined)
        if faults.any():
            sample, *_, channel = np.argwhere(faults)[0]
            raise FlowfitError(
                f"In {self.path.name}, {self.names[self.inputs[channel]]} of sample "
                f"{start + sample} is not finite at the same nodes as the target of sample 0. NaN "
                "marks solids, and all cases need one geometry. Remove any that diverged."
            )
        same = (inputs == targets) | ~self.defined
        self.copied &= same[:, 1:-1, 1:-1].all(axis=(0, 1, 2))
        self.constant &= ((targets == self.first) | ~self.defined).all(axis=(0, 1, 2))
        if TIME in self.names:
            self.times[start : start + len(block)] = _times(
                block, self.names.index(TIME), self.path
            )
        for row, sample in enumerate(np.nan_to_num(inputs, copy=False), start):
            digest = hashlib.blake2b(sample.data, digest_size=16).digest()
            self.owner[row] = self.known.setdefault(digest, len(self.known))

    def cases(self, stored: Path) -> Cases:
        rows = np.lexsort((self.times, self.owner))
        fresh = (np.diff(self.owner[rows], prepend=-1) != 0) | (
            np.diff(self.times[rows], prepend=np.nan) != 0
        )
        rows, names = rows[fresh], [self.names[index] for index in self.inputs]
        starts = np.searchsorted(self.owner[rows], np.arange(len(self.known) + 1))
        learned = np.flatnonzero(~self.copied | self.constant).tolist()
        if self.copied.all():
            raise FlowfitError(
                f"Every input in {self.path.name} already holds its target, so a surrogate would "
                "only copy it. Put the initial values, or zeros, inside the input channels."
            )
        height, width = self.defined.shape[:2]
        spacing, fields = 1 / (max(height, width) - 1), tuple(names[index] for index in learned)
        layout = Layout(
            fields=fields,
            units=("",) * len(fields),
            inputs=tuple(names),
            x=spacing * np.arange(width),
            y=spacing * np.arange(height),
            defined=np.moveaxis(self.defined, -1, 0)[learned],
            steady=TIME not in self.names,
            length_unit="",
            channels=self.names,
        )
        notes = [
            f"Read {len(self.known):,} cases in {len(rows):,} samples of {listed(self.names)}. The "
            f"file states no lengths, so its {width} × {height} nodes are taken as evenly spaced, "
            "with 1 for the longer side."
        ]
        if repeats := len(fresh) - len(rows):
            notes.append(f"Dropped {repeats:,} samples that repeat another's inputs.")
        if copied := [name for name in names if name not in fields]:
            notes.append(f"Equal in input and target, so not predicted: {listed(copied)}.")
        targets = [self.targets[index] for index in learned]
        shelf = _Shelf(stored, rows, starts, self.times, self.inputs, targets)
        indices = np.arange(len(self.known))
        return Cases(layout, shelf, indices, fingerprint(self.path), tuple(notes))


def read_inputs(path: Path, layout: Layout) -> dict[str, Values]:
    """Return the questions in `path`: `inputs` as (sample, channel, y, x), and any `t`."""
    expected = layout.channels
    with reading(path, "HDF5"), h5py.File(path, "r", locking=False) as file:
        data, names = _open(file, path, halves=1)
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
    times = {} if layout.steady else {TIME: _times(samples, names.index(TIME), path)}
    return {"inputs": inputs, **times}


def write_inputs(samples: Values, channels: list[str], path: Path) -> None:
    """Write questions, (sample, y, x, channel), as `read_inputs` takes them."""
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=samples).attrs["channels"] = channels
