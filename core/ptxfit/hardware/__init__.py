"""GPUs and their occupancy. Knows nothing of PTX."""
