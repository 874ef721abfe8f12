"""Where the data lie: on which grid or mesh, and around which holes."""
