"""Carries the figures of PTX to the CUDA C++ or Triton source that it was compiled from."""
