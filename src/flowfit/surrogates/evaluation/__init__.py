"""A surrogate's errors on cases that it never saw."""
