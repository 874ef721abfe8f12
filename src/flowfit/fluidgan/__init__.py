"""Conditions to fields."""
