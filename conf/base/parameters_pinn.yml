pinn:
  # when_needed trains networks only where splines leave the answer in doubt, as on sparse points,
  # and stops once it has settled. always trains them for all steps, and reports their answer.
  train: when_needed
  # Hidden layers. 0 takes the paper's: 8, or 10 in 3D.
  layers: 4
  # Neurons in each layer. 0 takes the paper's: 128, or 200 in 3D.
  width: 48
  # The most training steps. 0 takes the paper's: 100,000, 360,000 in 3D, 800,000 with a derived pressure.
  steps: 3000
  # Points at which each step enforces the equation.
  batch: 256
  # Networks for each piece of the data, each on a core. They check each other.
  networks: 2
  # sine, or the paper's swish.
  activation: sine
  # soap with a trapezoidal schedule, or the paper's adam with a cosine one.
  optimizer: soap
  # The peak of the schedule.
  learning_rate: 0.015
  # balanced limits outliers and weighs the equation by the noise; paper is the paper's plain sum.
  loss: balanced
  # midpoint (second order), or the paper's backward_euler (first order).
  scheme: midpoint
  # The step of that scheme. When not given, 0.2% of the record.
  time_step: null
  # The paper's micro-PIV route: fit the mean field with a pressure derived under assumed_viscosity.
  derive_pressure: false

viscosity_studies:
  # The steps that each study tries, in a flow that lasts 2 s.
  time_steps: [0.01, 0.02, 0.05, 0.1, 0.2]
  # Numbers of time slices, in the first study.
  slices: [4, 8, 16]
  # Noise over each field's standard deviation, in the second study.
  noises: [0.01, 0.05, 0.1]
  # Points in a slice, in the third study. The other two use the largest.
  points: [4096, 1024, 256]
  # The first study runs in each of these numbers of dimensions.
  dimensions: [2, 3]
  # The paper's backward_euler, or midpoint. It takes the place of pinn.scheme.
  scheme: backward_euler
  # Each cell trains one network for this share of pinn.steps.
  effort: 0.25
