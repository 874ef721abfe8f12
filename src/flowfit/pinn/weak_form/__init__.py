"""The equation against test fields, corrected for a fit's errors. The outside uses `moments`."""
