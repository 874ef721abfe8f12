piv:
  # The passes end at 32 px.
  smallest_window: 32
  denoise: false
