"""Discrete Bayesian networks. `metasift.networks` gathers the names that users need."""
