"""The viscosity from the momentum equation. The outside uses `measure`."""
