"""What scores a text, and what it says of single words."""
