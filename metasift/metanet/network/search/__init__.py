"""Ways to find a graph that fits a sample."""
