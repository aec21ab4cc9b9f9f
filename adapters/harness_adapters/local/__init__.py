"""Models in a folder or on the hub. `checkpoint`, `codec` and `answering` serve any engine that takes tokens."""
