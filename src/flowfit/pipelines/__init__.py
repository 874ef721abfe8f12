"""Kedro wiring: thin nodes, one folder per pipeline."""
