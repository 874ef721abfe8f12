pinn:
  train: always
  layers: 2
  width: 16
  steps: 40
  batch: 64

viscosity_studies:
  time_steps: [0.05]
  slices: [4]
  noises: [0.05]
  points: [64]
  dimensions: [2]
