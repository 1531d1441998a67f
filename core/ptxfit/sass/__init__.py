"""Machine code as nvdisasm prints it: its instructions, live registers, spills and bank reads.

It knows nothing of PTX but line numbers, and runs no program.
"""
