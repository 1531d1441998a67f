"""`nvcc`: the compiler's own errors, which the CUDA input reports."""

from ptxfit.rules.rule import Rule

RULE = Rule("nvcc", "CUDA source does not compile.")
