"""The temporal-consistency paper's experiments."""
