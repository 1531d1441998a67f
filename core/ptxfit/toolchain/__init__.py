"""Finds and runs NVIDIA's tools, and reads their output. Nothing else starts a program."""
