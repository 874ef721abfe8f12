"""Where and how long work runs: device, executor, progress, checkpoints."""

from flowfit.runtime.tuning import spin_briefly

spin_briefly()
