"""The commands. They alone call the compiler."""
