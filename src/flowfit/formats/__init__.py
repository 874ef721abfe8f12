"""Other programs' files to fields."""
