"""Smooth flows through vectors, by networks or `splines`, and the `equation` tested on them."""
