"""PTX text to statements and resolved names. Bad text yields problems, never exceptions.

`outline` cuts a file into pieces of one function each, `piece` parses one with no knowledge of
the others, and `program` joins the parsed pieces.
"""
