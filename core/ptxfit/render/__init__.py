"""Figures as words, labels and tables, for the commands and the editor alike."""
