"""The studies of the temporal-consistency paper."""
