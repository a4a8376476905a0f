"""Reading and writing files of labelled words.

`reading` is the way in. `layouts` finds each row's cells, with `tables`, `columns`, `headerless` and
`published`. `parsing` and `label_cells` turn the cells into tokens and labels.
"""
