"""`fluidgan.html` and its figures."""
