"""Training cases to a surrogate and its evaluation."""
