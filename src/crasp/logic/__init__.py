"""Formulas, programs, words and their measures."""
