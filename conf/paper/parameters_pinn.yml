pinn:
  train: always
  layers: 0
  width: 0
  steps: 0
  batch: 1024
  activation: swish
  optimizer: adam
  learning_rate: 0.0025
  loss: paper
  scheme: backward_euler

viscosity_studies:
  slices: [4, 8, 16, 32]
  noises: [0.0, 0.01, 0.02, 0.05, 0.1]
  points: [60495, 16384, 4096, 1024, 256]
  effort: 1.0
