"""Measurements of metasift beside its peers. `python -m benchmarks DATA` runs them all."""
