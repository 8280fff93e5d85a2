"""Neighbours: small edits of a text, which a verifier labels."""
