"""Images to velocity fields."""
