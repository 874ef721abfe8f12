"""The equation's coefficients, corrected for a fit's errors. The outside uses `estimate`."""
