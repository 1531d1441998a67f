"""The name that a baseline gives to the estimator.

Raise its number with any change that can move the estimate of an unchanged kernel: to what this
package computes, or to its constants. Once for each release is enough. A baseline's estimates are
compared only with those of the same name, so without that, an upgrade would fail users' gates.
"""

ESTIMATOR = "ptxfit estimator 2"
