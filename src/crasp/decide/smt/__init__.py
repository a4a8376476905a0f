"""Talking to Z3: terms, clauses and solver processes."""
