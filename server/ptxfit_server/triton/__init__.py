"""Triton in the editor: the variants in its cache, at their functions. No Python is run."""
