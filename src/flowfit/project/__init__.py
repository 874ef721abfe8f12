"""What makes the package a Kedro project: its configuration, and the life of one run."""
