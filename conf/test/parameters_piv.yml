piv:
  max_pairs: 7
