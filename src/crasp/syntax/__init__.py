"""Reading programs and words from text."""
