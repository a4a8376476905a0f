"""Finding small programs that fit labelled words, or that equal a target.

`learning` has the entry points. They run `rounds`, each of which guesses a formula, edits it, and asks a
teacher whether it is right. `minimality` then tries every smaller program, as far as time allows.
`from_model` learns from a floating-point transformer, with which no program agrees for ever.

    evidence/   the teacher, who holds the labels: those of a data set, or a target's answers to queries
    spelling/   the shortest, and the most readable, way to write a formula
    guessing/   features (small formulas), and the decision lists that join them into a guess
    editing/    changing one subformula at a time, to mend a guess or to shrink it

The search is heuristic, and its answers rest on none of it: each is checked on every label, or by `diff`.
"""
