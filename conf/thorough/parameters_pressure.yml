pressure:
  effort: 3
