"""Learn from flow data: measurements to physics, and conditions to fields."""
