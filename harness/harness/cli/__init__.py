"""The command line: one module for each command. Each parses, calls the Python API and prints."""
