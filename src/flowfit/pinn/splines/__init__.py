"""A flow as a smoothing spline: the fast fit for dense data. The outside uses `smoothing`."""
