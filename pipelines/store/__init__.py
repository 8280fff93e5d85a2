"""Locations, locks and resumable folders, on a disk or on S3."""
