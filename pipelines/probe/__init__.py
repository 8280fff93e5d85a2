"""`genes probe`: where a classifier fails."""
