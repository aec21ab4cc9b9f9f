"""From documents to cloze items."""
