"""Keeps analyses up with text that changes. Nothing here knows of LSP or of open documents."""
