"""Writes manual pages and shell completion from the help and the table of settings."""
