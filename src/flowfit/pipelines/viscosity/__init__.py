"""Vectors or an export to flow, pressure and viscosity."""
