"""The numerics of one window of fields, on bare arrays in single precision. Start at `window`."""
