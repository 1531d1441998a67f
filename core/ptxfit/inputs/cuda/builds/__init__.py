"""Finds how a project compiles a CUDA file, by reading the project's files and running none."""
