"""Words drawn in a task's own way, for tasks whose domain a blind search or walk seldom gets far into."""

from collections.abc import Sequence
from random import Random

from crasp.decide.engines.search import ReaderProduct
from crasp.decide.finding import Engine, Finding
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word
from crasp.machine.task import Task

METHOD = "draws"


def draws(tasks: Sequence[Task], states: ReaderProduct, tokens: Tokens, finding: Finding) -> Engine:
    """Twenty words of each length, up to the 150 that papers test on."""
    rng, codes = Random(0), {token: code for code, token in enumerate(tokens)}
    for length in range(1, 151):
        for task in [task for task in tasks if task.can_draw] * 20:
            yield False
            if finding.word and finding.word.length <= length:
                return
            word = task.draw(length, rng) or ()
            if all(token in codes for token in word) and (
                end := states.first_wanted(map(codes.__getitem__, word))
            ):
                finding.found(Word.of(word[:end]), METHOD)
