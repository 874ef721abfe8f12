fluidgan:
  cases: 12
  test_cases: 3
  frames: 8
  steps: 30
  batch: 32
  generator: {widths: [8], core: 32, blocks: 1}
  discriminator: {widths: [8]}

fluidgan_studies:
  amounts: [6, 12]
  weights: [0.0]
  steps: 10
