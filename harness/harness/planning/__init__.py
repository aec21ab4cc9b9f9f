"""From names and options to jobs. All input is checked here, before any model loads."""
