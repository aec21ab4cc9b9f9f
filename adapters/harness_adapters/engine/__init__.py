"""The local engine, at the level of tokens. `jobs` is what it is asked and `engine` is where to start."""
