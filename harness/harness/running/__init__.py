"""From a job to a stored run: ask the model, keep its outputs, score them, sum them up."""
