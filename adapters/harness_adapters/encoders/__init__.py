"""Models that read a whole text and write none: embedders and classifiers."""
