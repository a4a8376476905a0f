"""Learning from a floating-point transformer, and saying how far the program was checked against it.

A trained model follows its task up to some length and then drifts, and no small program follows the drift. So
the program is learned from the answers on short words, and then checked on longer ones. Where that check
fails, the learner tries for a program of like size that fits twice as far.
"""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from crasp.budget import Budget
from crasp.checking.check import check_model
from crasp.decide.finding import Finding
from crasp.errors import InputError
from crasp.learner.evidence.labelled_tape import UNLABELLED
from crasp.learner.evidence.queries import Oracle
from crasp.learner.learning import LearningOptions, Outcome, from_queries
from crasp.learner.spelling.tidying import size_of
from crasp.logic.alphabet import Tokens, quote_all
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.machine.evaluate import verdicts
from crasp.machine.lowered_tasks import ProgramTask
from crasp.machine.lowering import lower
from crasp.machine.narrowing import within
from crasp.machine.reader import Language
from crasp.transformer.floating.model import FloatTransformer
from crasp.transformer.floating.readout import ReadOut

# Hardly any model is trained only on shorter words, and all words of this length can still be run.
_FIRST_LENGTH = 16
# A query costs the square of its length, and the learner makes thousands.
_LONGEST_QUERY = 128
# The size of a comparison of two counts with a constant. More would go into following the model's drift.
_ONE_CONDITION = 12


class ModelOutput:
    """One output of a model, on the words of `domain`."""

    def __init__(
        self, model: FloatTransformer, tokens: Tokens, output: str | None, domain: Language | None
    ) -> None:
        names = model.names
        if output not in (None, *names) or (output is None and names[1:]):
            raise InputError(f"the model's outputs are {quote_all(names[:30])}: pick one with --output")
        posed = model.on(tokens, names)
        read, places = posed.readout.read, posed.readout.places
        place = places[names.index(output or names[0])] if places else 0
        # The top logit must be this one exactly where the program holds, and may otherwise be any other.
        rivals = [other for other in range(model.library.width) if other != place and read == "top"]
        self._posed = replace(posed, readout=ReadOut(read, (place, *rivals) if places else ()))
        self._rivals, self._domain = rivals, domain
        self._inside = None if domain is None else lower(domain, tokens)
        self.tokens, self.longest = tokens, posed.longest

    def check(self, guess: Language, budget: Budget, longest: int | None, **options: Any) -> Finding:
        """The shortest word found on which the guess and the model differ, and how far none is proved to."""
        assert isinstance(guess, Program)
        outputs = {"own": guess.output, **{str(other): ~guess.output for other in self._rivals}}
        task = ProgramTask(TaskProgram(outputs))
        asked = task if self._domain is None else within(task, self._domain)
        return check_model(self._posed, asked, self.tokens, budget, max_length=longest, **options)

    def oracle(self, longest: int, examples: list[tuple[int, ...]]) -> Oracle:
        """The model on words up to that length. A guess passes unless a search finds it wrong there."""

        def difference(guess: Language, budget: Budget) -> Finding:
            found = self.check(guess, budget, longest)
            return found if found.word else Finding(is_empty=True)

        return Oracle(self._labels, difference, longest=longest, examples=examples)

    def _labels(self, codes: Any, lengths: Any) -> Any:
        inside = np.arange(max(lengths)) < np.array(lengths)[:, None]
        rows = np.zeros(inside.shape, np.intp)
        rows[inside] = codes
        holds = self._posed.readout.outputs(self._posed.logits(rows))[..., 0]
        counts = True if self._inside is None else verdicts(self._inside, rows)
        return np.where(counts, holds, UNLABELLED).astype(np.int8)[inside]


def from_model(
    target: ModelOutput, max_length: int | None, options: LearningOptions
) -> tuple[Outcome, Finding | None]:
    """A small formula that fits the model's answers, and what checking it against the model has found.

    With `max_length`, the formula is to fit every word up to that length, and is checked no further.
    """
    budget, examples = options.budget, list[tuple[int, ...]]()
    last = min(filter(None, [max_length, target.longest]), default=None)
    length = min(max_length or _FIRST_LENGTH, last or _FIRST_LENGTH, _LONGEST_QUERY)
    best: tuple[Outcome, Finding] | None = None
    largest = inf
    while True:
        share = budget.share(budget.seconds_left / (2 if max_length else 4))
        outcome = from_queries(target.oracle(length, examples), target.tokens, replace(options, budget=share))
        formula = outcome.formula
        if formula is None and not (best or max_length or outcome.is_impossible) and length > 4:
            length //= 2
            continue
        if formula is None or size_of(formula) > largest:
            return best or (outcome, None)
        share = budget.share(budget.seconds_left * 2 / 3)
        finding = target.check(Program(formula), share, max_length, progress=options.progress)
        if best and not max_length and _reach(finding) <= _reach(best[1]):
            return best
        is_kept_small = not max_length and size_of(formula) > 1
        largest = size_of(formula) + _ONE_CONDITION if is_kept_small else inf
        best = outcome, finding
        if not finding.word or finding.word.length > _LONGEST_QUERY / (1 if max_length else 2):
            return best
        examples.append(tuple(map(target.tokens.index, finding.word)))
        length = min(max(length, 2 * finding.word.length), last or _LONGEST_QUERY, _LONGEST_QUERY)


def _reach(finding: Finding) -> float:
    return finding.word.length if finding.word else inf
