"""What suggests an edit. A proposer is a function from states to a list of candidates for each."""
