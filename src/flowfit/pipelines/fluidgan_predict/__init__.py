"""New conditions to fields, from a saved surrogate."""
