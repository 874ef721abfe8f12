"""Flows with a known answer: exact solutions, solvers, particle images."""
