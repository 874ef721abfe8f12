"""Where and how long work runs: device, executor, progress, checkpoints."""
