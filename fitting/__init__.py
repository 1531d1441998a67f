"""Collects kernels, labels them with ptxas, and fits the estimate's three constants to them."""
