"""What decides a status: the rules for keeping a pair, and the verifier."""
