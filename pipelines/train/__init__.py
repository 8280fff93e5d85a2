"""Trains the discriminators that settings call for and do not name."""
