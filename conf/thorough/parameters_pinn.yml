pinn:
  width: 64
  steps: 10000

viscosity_studies:
  effort: 0.1
