"""Simulations as training cases: read, resampled, split and encoded."""
