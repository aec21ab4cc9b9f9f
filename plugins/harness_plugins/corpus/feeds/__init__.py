"""From a podcast feed to its episodes, and fetching what a stranger links to."""
