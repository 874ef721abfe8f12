"""Where and how long work runs: device, executor, progress, checkpoints."""

from flowfit.runtime.tuning import wait_passively

wait_passively()
