"""How much the parser takes on. Each limit is far above what compilers write."""

LARGEST_FILE = 256 * 2**20
"""In bytes, or in characters of text that is decoded already."""
DEEPEST_BLOCK = 500
DEEPEST_EXPRESSION = 64
LARGEST_RANGE = 10_000_000
"""ptxas takes 8 bytes for each name of a range, used or not."""
MOST_PROBLEMS = 200

TOO_LARGE = f"is over {LARGEST_FILE // 2**20} MiB, the most that ptxfit reads. Split it"
