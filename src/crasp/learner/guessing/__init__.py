"""Making a formula from nothing but labels. `guesses` runs the other modules."""
