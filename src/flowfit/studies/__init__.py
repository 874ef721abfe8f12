"""The papers' experiments and the built-in examples."""
