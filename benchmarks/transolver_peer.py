"""Transolver, from nvidia-physicsnemo, on the sweep `bodies` of foam_sweeps.py.

It gets each cell's place, its offset and its distance from the body, and the parameters. It is
smaller than its paper's, and sees a part of one case in each step: that suits minutes of a CPU.
"""

import math
import time

import numpy as np
import pandas as pd
import torch
import xarray as xr
from scipy.spatial import KDTree

FIELDS = ("u", "v", "p")
POINTS, RATE, WARM_UP = 1024, 3e-3, 0.05


def features(export: xr.Dataset, row: pd.Series) -> np.ndarray:
    places, turn = np.c_[export["x"], export["y"]], np.linspace(0, 2 * np.pi, 1000)
    offset, stretch = places - [row["centre_x"], row["centre_y"]], row["aspect"] ** 0.5
    body = row["size"] * np.c_[stretch * np.cos(turn), np.sin(turn) / stretch]
    distance = KDTree(body).query(offset)[0]
    return np.c_[places, offset, distance, np.tile(row.values, (len(places), 1))]


def transolver_answers(train, test, seconds: float) -> tuple[dict[str, np.ndarray], int]:
    """Return each field at all cells of `test` after `seconds` of CPU time, and the steps taken."""
    from physicsnemo.models.transolver import Transolver

    known, asked = (
        [features(export, part.table.iloc[k]) for k, export in enumerate(part.exports)]
        for part in (train, test)
    )
    truths = [np.column_stack([export[name] for name in FIELDS]) for export in train.exports]
    mean, spread = np.vstack(truths).mean(axis=0), np.vstack(truths).std(axis=0)
    centre, size = np.vstack(known).mean(axis=0), np.vstack(known).std(axis=0)
    known, asked = (
        [torch.tensor((x - centre) / size).float() for x in xs] for xs in (known, asked)
    )
    truths = [torch.tensor((one - mean) / spread).float() for one in truths]
    torch.manual_seed(0)
    network = Transolver(
        len(centre) - 2, 3, 2, n_layers=3, n_hidden=64, n_head=4, mlp_ratio=2, use_te=False
    )

    def answer(inputs: torch.Tensor) -> torch.Tensor:
        return network(inputs[None, :, 2:], inputs[None, :, :2])[0]

    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=1e-5, fused=True)
    start, steps = time.process_time(), 0
    while (share := (time.process_time() - start) / seconds) < 1:
        rate = RATE * min(share / WARM_UP, (1 + math.cos(math.pi * share)) / 2)
        optimiser.param_groups[0]["lr"], case = rate, int(torch.randint(len(known), ()))
        rows = torch.randperm(len(known[case]))[:POINTS]
        optimiser.zero_grad()
        (answer(known[case][rows]) - truths[case][rows]).norm(dim=0).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        steps += 1
    with torch.no_grad():
        fields = torch.cat([answer(one) for one in asked]).numpy() * spread + mean
    return dict(zip(FIELDS, fields.T, strict=True)), steps
