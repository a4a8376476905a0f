"""Drawing labelled words. A *bin* is a range of lengths, and a *kind* says how a word is chosen.

`assembling` turns a `request` into a `sample`. For that it asks `kinds`, which rests on `by_verdict`:
that counts words (`counting`), tries random ones, or searches (`searching`, `growing`).
"""
