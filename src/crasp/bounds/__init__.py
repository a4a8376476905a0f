"""Training lengths, impostors and teaching sets."""
