fluidgan:
  cases: 3000
  test_cases: 500
  steps: 6000
  batch: 384
  learning_rate: 0.005
  generator: {core: 256}
  discriminator: {widths: [48, 48], learning_rate: 0.005, every: 3}
