"""The features that only PTX has. Those of CUDA and Python are left to their own servers."""
