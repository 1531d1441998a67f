"""How many registers a function declares, keeps live, and is likely to get."""
