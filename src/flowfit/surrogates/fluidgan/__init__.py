"""The FluidGAN model: its generator, its discriminator and their training."""
