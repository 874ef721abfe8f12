"""A study under data/: its name and folders, the origins of its results, their replacement."""
