"""Distributions with their conjugate priors: statistics, kernels, updates, modes, draws, KL."""
