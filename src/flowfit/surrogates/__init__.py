"""Conditions to fields. The outside uses `fit`, `surrogate`, `model_file` and `settings`."""
