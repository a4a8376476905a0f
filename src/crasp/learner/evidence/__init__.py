"""What is known about the language to be learned, and how a formula is checked against it."""
