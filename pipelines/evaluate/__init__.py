"""`genes evaluate`: from run folders and tables to figures."""
