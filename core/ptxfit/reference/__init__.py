"""What each instruction, directive and special register of PTX does. Read when first asked for.

Which operands an instruction writes is in `syntax.opcodes`, which every command needs.
"""
