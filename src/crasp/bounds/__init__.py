"""Training lengths, by going through a whole class of programs."""
