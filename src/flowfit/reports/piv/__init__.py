"""`piv.html` and its figures."""
