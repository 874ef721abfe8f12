# The paper has 50,000 videos, split 80/20. For its 65,000 steady cases, add
# fluidgan.steady=true,fluidgan.cases=52000,fluidgan.test_cases=13000.
fluidgan:
  cases: 40000
  test_cases: 10000
  frames: 600
  augment: false
  # One pass over the training frames: the paper does not say how long it trained.
  steps: 24000000
  batch: 1
  optimiser: adam
  learning_rate: 0.0002
  anneal: false
  log_time: false
  normalise: true
  bfloat16: false
  blend: false
  generator: {widths: [64, 128, 256, 512], blocks: 0, dropout: 0.5}
  discriminator:
    widths: [64, 128]
    learning_rate: 0.00002
    every: 1
    share: 1.0
    mismatches: false

fluidgan_studies:
  # 80% of 50k, 100k, 300k, 800k and 5M frames.
  amounts: [67, 133, 400, 1067, 6667]
  weights: [0.0]
  steps: 4000000
