"""Pressure and forces from measured vectors, for a fluid whose viscosity is known.

These modules handle the record in xarray and SI; `solver/` turns one stretch of it into a pressure.
The outside calls `measure`, or its steps `gridding`, `reconstruction` and `verdict`.
"""
