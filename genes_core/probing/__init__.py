"""Searches the neighbours of labelled rows for texts that a classifier gets wrong."""
