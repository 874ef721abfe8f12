"""A sweep of exports on one reference mesh, and the way back to each mesh's own cells."""
