"""Finding small programs that fit labelled words, or that equal a target."""
