fluidgan:
  cases: 4000
  test_cases: 500
  steps: 8000
  batch: 384
  learning_rate: 0.005
  generator: {core: 256}
  discriminator: {widths: [48, 48], learning_rate: 0.005, every: 3}
