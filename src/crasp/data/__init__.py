"""Data sets: labelled words that are read from files, drawn from an input, or audited against one.

`files` reads a `dataset`, and writes rows. `sampling` draws words. `labels` says what is true of a word,
which `sampling` writes down and `audit` compares with a file.
"""
