"""The worst margin by length: the least that is found, and a number that it is proved to exceed."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from crasp.budget import OutOfBudget
from crasp.checking.climbing import Climber
from crasp.checking.counts.proving import CountProver, GivenUp
from crasp.checking.evidence import Evidence, Proof, Question, succeeds
from crasp.checking.paths.graph import WordGraph
from crasp.checking.paths.proving import prove_length

# So many lengths are shown, each with its neighbour, since odd and even ones often differ.
_LENGTHS = 14
# The curves go this far past the last proved length.
_BEYOND = 1.3
# The shares of the worst margin found that a proof tries in turn.
_GOALS = 0.9, 0.9, 0.5


class Curves(NamedTuple):
    found: dict[int, float]
    proved: dict[int, float]


def margin_curves(question: Question, result: Evidence) -> Curves:
    """Where every word was run the two are one. A bound for which time runs out stays at 0."""
    evidence = Evidence(worst=dict(result.worst))
    reach = max(result.none_up_to, result.word.length if result.word else 0)
    last = min(question.longest or np.inf, 10**6 if result.is_empty else _BEYOND * reach + 2)
    spacing = np.geomspace if last > 1000 else np.linspace
    lengths = [int(length) for length in np.unique(spacing(1, last, _LENGTHS).astype(int))]
    lengths = sorted({length - back for length in (*lengths, reach) for back in (0, 1) if length > back})
    exact = min(result.run_up_to, result.none_up_to)
    proved = {length: margin for length, margin in result.worst.items() if length <= exact}
    lengths = [length for length in lengths if length > exact]
    proved |= {length: 0.0 for length in lengths if result.is_empty or length <= result.none_up_to}
    with suppress(OutOfBudget, GivenUp):
        prove = _after_searching(question, evidence, lengths)
        for length in sorted(proved.keys() & evidence.worst.keys() & set(lengths)):
            for share in _GOALS:
                goal = share * evidence.worst[length]
                seconds = 4 * question.budget.seconds_left / len(lengths)
                if goal > 0 and succeeds(prove(length, goal), question.budget.share(seconds)):
                    proved[length] = goal
                    break
    shown = {
        length: margin for length, margin in evidence.worst.items() if length <= exact or length in lengths
    }
    if result.word and result.margin is not None:
        shown[result.word.length] = min(result.margin, shown.get(result.word.length, 0))
    return Curves(dict(sorted(shown.items())), {n: proved[n] for n in sorted(proved) if n in shown})


def _after_searching(
    question: Question, evidence: Evidence, lengths: list[int]
) -> Callable[[int, float], Proof]:
    """Finds the worst margins at these lengths, and gives the proof that a length's are above a goal."""
    posed = question.posed
    if posed.model.sees_only_counts:
        prover = CountProver(question, evidence)
        for length in lengths:
            prover.find_worst(length)
        return lambda length, goal: prover.lengths(length, length, goal)
    # No failure is confirmed, or the climber would aim below it.
    task, tokens, budget = question.task, question.tokens, question.budget
    climber = Climber(
        task, tokens, posed.quick_margins, max(lengths, default=0), budget, confirms=lambda _: False
    )
    climber.reads_prefixes = posed.model.is_causal
    for length in lengths:
        # Slightly shorter words lead to worse ones than those of this length alone do.
        climber.right_up_to = length * 7 // 8
        list(climber.climb(length))
        if length in climber.worst:
            evidence.saw(length, climber.worst[length].margin)
    if not posed.model.has_cells:
        raise GivenUp
    return partial(prove_length, question, evidence, WordGraph(question))
