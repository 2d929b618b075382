"""A command as an objective."""
