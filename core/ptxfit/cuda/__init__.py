"""What ptxfit reads of CUDA C++ and its builds. nvcc does the parsing; nothing here runs it."""

DATABASE = "compile_commands.json"
