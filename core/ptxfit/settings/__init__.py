"""The user's settings: what they are, where they can be given, and which one wins."""
