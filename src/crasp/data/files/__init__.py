"""Reading and writing files of labelled words.

`reading` is the way in. `layouts` finds each row's cells, with `tables`, `columns` and `headerless`, and
`parsing` turns the cells into tokens and labels.
"""
