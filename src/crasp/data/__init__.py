"""Reading, writing and sampling labelled words."""
