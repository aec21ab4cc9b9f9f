"""The formats of everything that is stored, and the code that reads and writes them."""
