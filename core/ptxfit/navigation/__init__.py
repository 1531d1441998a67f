"""What an editor asks about the text: what a word stands for, where else, and what may be typed.

All of it works from a parsed piece's blocks and statement starts, so nothing is parsed again, and
a statement that did not parse still has its words.
"""
