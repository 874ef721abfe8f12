"""The FluidGAN paper's experiments."""
