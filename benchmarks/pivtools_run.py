"""pivtools' correlator, run by its own Python: pivtools_run.py FOLDER "cubic 64 32 16" ...

FOLDER holds `pairs.npy`, and gets `vectors.npz`. All else is as `pivtools-cli init` sets it.
"""

import os
import sys
import time

import numpy as np
import tifffile
from pivtools_cli.cli import create_default_config
from pivtools_cli.piv.piv_backend.cpu_instantaneous import InstantaneousCorrelatorCPU
from pivtools_core.config import Config


def main(folder: str, *choices: str) -> None:
    os.chdir(folder)
    pairs = np.load("pairs.npy").astype(np.float32)
    for name, frame in zip("AB", pairs[0], strict=True):  # It takes the frames' size from a file.
        tifffile.imwrite(f"B00001_{name}.tif", frame)
    create_default_config("config.yaml")
    found = {}
    for choice in choices:
        warp, *passes = choice.split()
        config = Config("config.yaml")
        config.data["paths"] |= {"base_paths": [folder], "source_paths": [folder]}
        config.data["processing"]["omp_threads"] = 1
        config.data["instantaneous_piv"] |= {
            "window_size": [[int(window)] * 2 for window in passes],
            "overlap": [50] * len(passes),
            "runs": [len(passes)],
            "image_warp_interpolation": warp,
        }
        correlator = InstantaneousCorrelatorCPU(config)
        if len(pairs) > 1:  # Only then is it timed, and warmed up first.
            correlator.correlate_batch(pairs[:1], config)
        start = time.process_time()
        batches = np.array_split(pairs, -(-len(pairs) // config.batch_size))
        results = [one for batch in batches for one in correlator.correlate_batch(batch, config)]
        found[f"{choice} seconds"] = (time.process_time() - start) / len(pairs)
        found[choice] = [
            [*np.meshgrid(last.win_ctrs_x, last.win_ctrs_y), last.ux_mat, last.uy_mat]
            for last in (result.passes[-1] for result in results)
        ]
    np.savez("vectors.npz", **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
