"""Many simulations with their parameters. The outside uses `sweep`, `conditions`, `hdf5_*`."""
