"""Joins syntax, registers, hardware and settings into figures per kernel and GPU."""
