"""What an export's columns mean: their quantities, units, flags and order."""
