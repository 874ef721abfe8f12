piv:
  # Windows of the FFT passes in pixels, largest first. The first should be four times the largest shift.
  passes: [128, 64, 32]
  # The last pass goes on to smaller windows, down to this one, while that lowers the uncertainty.
  smallest_window: 12
  # true goes on to 16 px wherever the seeding allows: noisier vectors, less smoothed. Not given: only for a viscosity.
  finest: null
  # Fit each field as a whole, keeping the scales that stand out of its noise. Not given: unless it is for a viscosity, or piv.finest is true.
  denoise: null
  # true correlates all pairs together, for one mean field. Not given: where single pairs are too sparse.
  ensemble: null
  # Subtract what stands still, from A and B frames separately. Needs 4 frames of pairs, or 8 consecutive ones.
  background: true
  # Width of the high-pass filter in pixels. Not given: 15, or more for large tracers.
  high_pass: null
  # Apply CLAHE too. Contrast is evened out in any case; CLAHE is slower and distorts the tracers.
  clahe: false
  # Region of interest: left, top, width and height in pixels. Not given: the whole frame.
  roi: null
  # An image of the frames' size, white where there is no flow. For a moving body, a folder or glob with one for each frame or pair.
  mask: null
  # Use only the first so many pairs, for a trial run.
  max_pairs: null
  # Why a single pair moves 0, 2, 3, … times as far as its neighbours: camera (lost or repeated frames) or flow. Not given: asked for where the times depend on it.
  jumps: null
