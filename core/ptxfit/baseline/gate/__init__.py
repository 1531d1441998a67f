"""The policy of `ptxfit check`: what fails, what a baseline accepts, and what an update writes."""
