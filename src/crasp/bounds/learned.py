"""Impostors from the learner. A program that fits all words up to the lower end is one, or is the target."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from crasp.bounds.rivals import Rivals
from crasp.budget import Budget, OutOfBudget, Progress
from crasp.errors import LimitError
from crasp.learner.evidence.labelled_tape import UNLABELLED, LabelledCodes, LabelledTape
from crasp.learner.learning import equivalent_program, fitting_formula
from crasp.logic.alphabet import closed_alphabet
from crasp.logic.program import Program
from crasp.machine.evaluate import verdicts
from crasp.machine.lowering import lower

# The learner gets every word of the lengths that have no more words than this, and beyond them witnesses.
_WORDS_OF_A_LENGTH = 100_000
# Later switches come from large constants, which guesses find and a learner does not.
_LONGEST_WORD = 256
# The learner's answer depends on its seed, so one that gains nothing is not yet the end.
_FRUITLESS_TRIES = 6


def ask_for_smaller(rivals: Rivals, budget: Budget, progress: Progress | None) -> None:
    """Has the learner look for a small program that is proved equivalent to the target."""
    if progress:
        progress("learning a smaller program", 0, None)
    target = Program(rivals.target, alphabet=closed_alphabet(rivals.tokens))
    with suppress(OutOfBudget, LimitError):
        found = equivalent_program(target, rivals.tokens, replace(rivals.program_class, size=None), budget)
        if found is not None:
            rivals.note_equivalent(found.output)


def ask_for_impostors(rivals: Rivals, size: int, budget: Budget, progress: Progress | None) -> None:
    """Asks again and again, with the witness against each answer among the words.

    The first try at each lower end is what `learn` does by default with the words up to it, shortest first.
    """
    program_class = replace(rivals.program_class, size=size)
    machine = lower(Program(rivals.target), rivals.tokens)
    witnesses: list[tuple[int, ...]] = []
    rivals.source, seed = "learner", 0

    def labelled(longest: int) -> Iterator[LabelledCodes]:
        for length in range(1, longest + 1):
            are_few = len(rivals.tokens) ** length <= _WORDS_OF_A_LENGTH or length == 1
            every = product(range(len(rivals.tokens)), repeat=length) if are_few else ()
            words = sorted({*every, *(word[:length] for word in witnesses if len(word) >= length)})
            if words:
                labels = verdicts(machine, np.array(words)).astype(np.int8)
                labels[:, :-1] = UNLABELLED
                yield from zip(words, labels, strict=True)

    with suppress(OutOfBudget, LimitError):
        while seed < _FRUITLESS_TRIES and 0 < (longest := rivals.lower_at(size)) <= _LONGEST_WORD:
            budget.check()
            if progress:
                progress(f"learning impostors of size {size}", len(witnesses), None)
            share = budget.share(budget.seconds_left * 0.75)
            formula = fitting_formula(
                LabelledTape(rivals.tokens, labelled(longest)), program_class, share, seed
            )
            seed += 1
            if formula is not None:
                finding = rivals.compare(rivals.target, formula, budget.share(budget.seconds_left / 4))
                if finding.proved and (codes := rivals.spelled(finding.word)) is not None:
                    witnesses.append(tuple(codes.tolist()))
                    seed = 0
