"""From conf/ and `--params` to validated settings."""
