"""Vectors to flow, pressure and viscosity."""
