"""The viscosity from the diffusion of beads. The outside uses `measure` and `settings`."""
