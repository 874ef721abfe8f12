fluidgan:
  cases: 12
  test_cases: 3
  frames: 8
  steps: 30
  batch: 32
  generator: {widths: [8], core: 32, blocks: 1}
  discriminator: {widths: [8]}
