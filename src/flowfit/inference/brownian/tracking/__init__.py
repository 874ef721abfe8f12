"""From frames to tracks. The outside uses `optics`, `locating` and `linking`, in that order."""
