"""Reading and writing files of labelled words."""
