"""What every kind of input produces, and every command and editor feature reads."""
