"""Backgrounds, filters and masks of camera frames, for PIV and for tracking beads."""
