"""`unknown-name`, which the parser reports."""

from ptxfit.rules.rule import Rule

RULE = Rule("unknown-name", "A register, variable or label is not declared.")
