fluidgan:
  # Built-in cavity: learn its steady states instead of its videos. Your own cases say which they are.
  steady: false
  # Built-in cavity: training cases.
  cases: 1500
  # Built-in cavity: test cases. A quarter as many again choose the weights.
  test_cases: 200
  # Built-in cavity: frames kept of each training video.
  frames: 24
  # Built-in cavity: use its symmetries and the linearity of T, and sample it where it changes fastest. false draws from the paper's grid of conditions.
  augment: true
  # Exports: the columns of cases.csv that are results, such as `drag Nu`. The others are parameters.
  outputs: []
  # Exports: the generator's and prediction.nc's nodes along x, y and any z, such as `96 32`. Empty chooses them from the data.
  grid: []
  # Exports: parameters that are a boundary or initial value, such as {lid: u top, flux: T left gradient, start: T initial}. The others are constant channels.
  imposed: {}
  # Your own cases: any of mirror_x, mirror_y and diagonal that turn every case into another true one.
  symmetries: []
  # Training steps. Where the error is cross-validated, they are shared with the folds.
  steps: 2400
  # Samples in a step on a 16 × 16 grid. A finer grid takes fewer, for the same work.
  batch: 256
  # soap, or the paper's adam.
  optimiser: soap
  # The generator's.
  learning_rate: 0.008
  # Warm the learning rates up, then lower them to zero.
  anneal: true
  # Give more attention to early times, as a start from rest needs. false suits a periodic flow.
  log_time: true
  # Normalise the networks' layers, as the paper does.
  normalise: false
  # Take products in bfloat16 while training, where the hardware has it. Predictions never do.
  bfloat16: true
  # Let the generator and the reduced basis compete on held-out cases. false gives the generator alone.
  blend: true
  # fluidgan_predict: answer conditions outside the training range too.
  extrapolate: false
  generator:
    # Channels at each level of the U-Net. A fine grid gets more levels.
    widths: [16]
    # Width of the dense blocks at the bottom.
    core: 192
    # Number of those blocks; 0 gives the paper's plain U-Net.
    blocks: 6
    # The paper's noise, in training only.
    dropout: 0.0
  discriminator:
    # Channels in each layer of the PatchGAN.
    widths: [32, 32]
    # The discriminator's.
    learning_rate: 0.01
    # Of the adversarial loss, where L1 has 1. With 0 the discriminator only learns to judge.
    weight: 0.001
    # Steps of the generator to one of the discriminator.
    every: 2
    # Share of the batch that the discriminator sees.
    share: 0.125
    # Also show it true fields with a fault: a wrong time, noise, or a share of another case.
    mismatches: true

fluidgan_studies:
  # Numbers of training cases to compare, in the paper's proportions.
  amounts: [15, 30, 90, 240, 1500]
  # Weights of the adversarial loss to compare with the usual one.
  weights: [0.0, 0.1]
  # Training steps of each cell.
  steps: 2400
