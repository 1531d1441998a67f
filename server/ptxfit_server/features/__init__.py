"""A module for each thing that the editor can ask, built on the model for every kind of input."""
