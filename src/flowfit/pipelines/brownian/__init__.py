"""Images of diffusing beads to a viscosity."""
