"""The passes from large windows to small, over all pairs of a recording."""
