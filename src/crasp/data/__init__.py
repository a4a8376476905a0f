"""Data sets: labelled words that are read from files, drawn from an input, or audited against one.

`files` reads a `dataset`, and writes rows. `sampling` draws words. `labels` says what is true of a word,
which `sampling` writes down and `wrong_labels` compares with a file. `audit` adds repeats and `blind_spots`.
"""
