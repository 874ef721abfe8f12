"""`viscosity.html` from diffusing beads, and its figures."""
