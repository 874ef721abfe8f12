"""Faults of a recording, and how to record better."""
