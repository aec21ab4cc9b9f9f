"""A faster way to the same log-probabilities and gradients on a CPU. On a GPU, trl's own kernels are used."""
