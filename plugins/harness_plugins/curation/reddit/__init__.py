"""From Pushshift dumps to training data."""
