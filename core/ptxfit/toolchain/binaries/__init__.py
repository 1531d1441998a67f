"""Finds the GPU code in objects, libraries and programs. Nothing in them is loaded or run."""
