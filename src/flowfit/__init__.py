"""Learn from flow data: measurements to physics, and conditions to fields."""

__version__ = "0.1.0"
