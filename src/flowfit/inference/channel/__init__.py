"""The viscosity from a duct's pressure drop. The outside uses `measure` and `settings`."""
