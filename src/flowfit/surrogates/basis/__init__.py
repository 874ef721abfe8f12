"""A reduced basis with a Gaussian process: fields, outputs, bad runs and the next cases to run."""
