"""Models behind OpenAI's API, on any server that speaks it."""
