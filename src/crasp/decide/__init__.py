"""Finding a shortest word that a machine accepts, or proving that there is none.

`questions` turns the inputs of `witness` or `diff` into one such machine, and `portfolio` runs the engines.
"""
