"""Finds test items in training data."""
