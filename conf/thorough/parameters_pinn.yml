pinn:
  width: 64
  steps: 8000

viscosity_studies:
  effort: 0.1
