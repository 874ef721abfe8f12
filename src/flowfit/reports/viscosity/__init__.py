"""`viscosity.html` and its figures."""
