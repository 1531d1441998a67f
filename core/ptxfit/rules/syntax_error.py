"""`syntax-error`, which the parser reports."""

from ptxfit.rules.rule import Rule

RULE = Rule("syntax-error", "Text is not PTX.")
