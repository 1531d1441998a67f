"""Figures that a project has recorded, and how today's differ from them."""
