"""Image files and videos to a recording. The outside uses `recording` and `frames`."""
