"""Models in a folder or on the hub. All but `model` serves any engine that takes tokens."""
