"""Work on Ray: the pool of workers, and what is sent to them."""
