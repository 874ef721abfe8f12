"""The built-in data, whose answers are known."""
