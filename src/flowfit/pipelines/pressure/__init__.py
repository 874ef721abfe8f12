"""Vectors to pressure and forces."""
