"""Asks the host compiler how a file launches its kernels. Nothing is assembled, linked or run."""
