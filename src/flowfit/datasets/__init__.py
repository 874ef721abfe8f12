"""What kedro-datasets lacks: an atomic write for its own datasets, and a few other formats."""
