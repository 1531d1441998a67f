"""`invalid-setting`, which the readers of settings report."""

from ptxfit.rules.rule import Rule

RULE = Rule("invalid-setting", "A setting has a bad key or value.")
