"""Models that interpolate between the training cases."""
