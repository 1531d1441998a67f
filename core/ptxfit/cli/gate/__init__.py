"""`ptxfit check`: from surveys to an outcome, and the outcome in each format."""
