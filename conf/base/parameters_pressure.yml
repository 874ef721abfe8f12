pressure:
  # Multiplies the solver's steps, and the random draws from which the uncertainty follows.
  effort: 1
