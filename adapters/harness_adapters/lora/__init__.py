"""Tuned models: peft adapters on their base, and the checkpoints of a training."""
