"""The kernels of a whole project, as far as they can be known with no compile."""
