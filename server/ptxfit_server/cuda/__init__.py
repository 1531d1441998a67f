"""CUDA C++ in the editor: compiles it in the background, and shows the figures at its lines."""
