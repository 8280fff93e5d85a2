"""`genes harden`: from a labelled table to a classifier that has also learnt from neighbours."""
