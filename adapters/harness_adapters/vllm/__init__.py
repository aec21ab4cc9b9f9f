"""vLLM as the engine. Prompts, tokens and stops are those of the local backend."""
