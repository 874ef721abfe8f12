"""Spatial derivatives that travel forward through a network. The outside uses `activation`."""
