"""Runs nvcc: the flags that may reach it, the files that it gets, and what it leaves behind."""

DATABASE = "compile_commands.json"
