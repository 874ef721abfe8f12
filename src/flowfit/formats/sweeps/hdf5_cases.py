"""Training cases in the FluidGAN authors' HDF5 layout. They stay on disk until they are needed."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from flowfit.fields.cases import Case, Cases, Frames, Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import listed, reading
from flowfit.formats.sweeps.hdf5_channels import TIME, open_data, sample_times
from flowfit.runtime.checkpoint import fingerprint
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.runtime.files import require_room

DEFAULT_CHANNELS = {4: ("u", "v", "p", "T"), 5: ("u", "v", "p", "T", "t")}

VALUES_AT_ONCE = 8_000_000

AGREE = 0.02
"""Two solutions of the same case differ by less than this share of a channel's range."""

ROUND_OFF = 1e-6
"""A channel whose range is under this share of the widest one's, as v in a pipe, may be noise."""

COMPARED_REPEATS = 100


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


def _blocks(data: h5py.Dataset) -> Iterator[tuple[int, Values]]:
    size = max(1, VALUES_AT_ONCE // int(np.prod(data.shape[1:])))
    for start in range(0, len(data), size):
        yield start, data[start : start + size]


def read_hdf5_cases(
    path: Path, scratch: Path | None = None, runtime: Runtime = IN_PROCESS
) -> Cases:
    """Return the cases in `path`, after one pass to check and group its samples.

    Samples whose inputs differ only in time are one case. A compressed file is slow to read
    out of order, so it is copied, unpacked, into the folder `scratch` if there is one.
    """
    with reading(path, "HDF5"), h5py.File(path, "r", locking=False) as file:
        data, names = open_data(file, path, halves=2)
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
        survey.check_repeats(data)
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
        self.ranges = np.zeros(len(self.inputs))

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
        reach = np.abs(targets - np.fmin.reduce(self.first, axis=(0, 1)).astype(float))
        self.ranges = np.fmax(self.ranges, np.fmax.reduce(reach, axis=(0, 1, 2)))
        if TIME in self.names:
            self.times[start : start + len(block)] = sample_times(
                block, self.names.index(TIME), self.path
            )
        for row, sample in enumerate(np.nan_to_num(inputs, copy=False), start):
            digest = hashlib.blake2b(sample.data, digest_size=16).digest()
            self.owner[row] = self.known.setdefault(digest, len(self.known))

    def _order(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return the samples by case and time, and which of them repeat no earlier one."""
        rows = np.lexsort((self.times, self.owner))
        fresh = (np.diff(self.owner[rows], prepend=-1) != 0) | (
            np.diff(self.times[rows], prepend=np.nan) != 0
        )
        return rows, fresh

    def check_repeats(self, data: h5py.Dataset) -> None:
        """Refuse samples with the same inputs and other targets: a condition is missing."""
        rows, fresh = self._order()
        repeats = np.flatnonzero(~fresh)
        allowed = AGREE * np.maximum(self.ranges, ROUND_OFF * self.ranges.max())
        for place in repeats[:: 1 + len(repeats) // COMPARED_REPEATS]:
            one, other = (data[row][..., self.targets] + 0.0 for row in rows[place - 1 : place + 1])
            if (np.abs(one - other) > allowed).any():
                raise FlowfitError(
                    f"Samples {rows[place - 1]} and {rows[place]} of {self.path.name} have the "
                    "same inputs but different targets. Add a channel for what tells them apart, "
                    "such as the time t or a parameter."
                )

    def cases(self, stored: Path) -> Cases:
        rows, fresh = self._order()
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
