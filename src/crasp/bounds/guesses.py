"""Guessing rivals that agree with a target for long: small changes, and spare size spent on a late switch.

A *switch* is a formula, such as `#"a" > 255`, that keeps one verdict for a long time and then changes it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from crasp.bounds.rivals import Rivals
from crasp.budget import Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass, size_or_inf
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import ago, count, period, previously, token
from crasp.logic.connectives import negate
from crasp.logic.desugar import without_conditionals
from crasp.logic.formula import FALSE, MAX_DIGITS, RELATIONS, TRUE, Formula, Op, substituted, walk
from crasp.logic.linear import Linear, difference
from crasp.logic.measures import bits, measure
from crasp.logic.simplify import simplify

# The bits of the longest constant that a program may have.
_WIDEST_CONSTANT = int(MAX_DIGITS * 3.3)
# A switch this early is within reach of breadth-first search, which also works on `full`.
_MODEST_WIDTH = 8
# The size that `|| #"a" > 1` adds.
_SMALLEST_SWITCH = 5
# Deeper nests take too long to decide, and most tokens of a large alphabet would serve alike.
_MOST_LAYERS = 200
_MOST_COUNTED_TOKENS = 4
# Most guesses are decided in a millisecond. The others wait until all have had a turn.
_FIRST_TRY_SECONDS = 0.03


def guess_impostors(rivals: Rivals, size: int, budget: Budget, progress: Progress | None) -> None:
    """Improves the record among the programs up to `size`, until no guess does or the budget runs out.

    Guesses start from the target, then from a smaller equivalent of it or from the best impostor.
    """
    target, program_class, rivals.source = rivals.target, replace(rivals.program_class, size=size), "guess"
    tried = {target}
    postponed: list[Formula] = []
    with suppress(OutOfBudget, LimitError):
        budget.check()
        written = without_conditionals(target)
        rivals.note_equivalent(simple := simplify(target, rivals.tokens))

        def smallest() -> Formula:
            return min(
                written, simple, written if rivals.smallest is None else rivals.smallest, key=size_or_inf
            )

        # An impostor reads best as a change to the program as written, but a switch needs spare size.
        is_roomy = size_or_inf(written) - size_or_inf(smallest()) >= _SMALLEST_SWITCH
        bases = [smallest() if is_roomy or size_or_inf(written) > size else written, written]
        used = set()
        while bases := [base for base in bases if base not in used]:
            used.add(bases[0])
            for guess in _guesses(bases[0], program_class, rivals.tokens, budget):
                if guess in tried:
                    continue
                tried.add(guess)
                if size_or_inf(guess) > size or not rivals.admits(guess):
                    continue
                if not rivals.compare(target, guess, budget.share(_FIRST_TRY_SECONDS)).proved:
                    postponed.append(guess)
                if progress:
                    progress("trying impostors", len(tried), None)
            bases += [base for base in (smallest(), rivals.at(size)[1]) if base is not None]
        for place, guess in enumerate(postponed):
            budget.check()
            rivals.compare(target, guess, budget.share(budget.seconds_left / min(8, len(postponed) - place)))


def late_switch(
    counted: Formula, size: int, program_class: ProgramClass, widest: int = _WIDEST_CONSTANT
) -> Formula:
    """A formula `size` larger than `counted` at most, which turns true as late as it can after that does."""
    allowed = 0 if program_class.fragment == "tl" else min(widest, _limit(program_class.precision))
    for _ in range(min(_MOST_LAYERS, _limit(program_class.depth) - measure(counted).depth)):
        width = min(size - 2, allowed)
        if width >= 3 or (width >= 1 and program_class.depth is not None):
            counted, size = count(counted) > (1 << width) - 1, size - width - 2
        elif size >= 1:
            counted, size = previously(counted), size - 1
        if width == widest:
            break
    return counted


def counted_tokens(tokens: Tokens) -> list[Formula]:
    return [token(name) for name in tokens[:_MOST_COUNTED_TOKENS] if name is not None]


def _limit(limit: int | None) -> int:
    return _WIDEST_CONSTANT if limit is None else limit


def _guesses(base: Formula, program_class: ProgramClass, tokens: Tokens, budget: Budget) -> Iterator[Formula]:
    assert program_class.size is not None

    def replacing(part: Formula, substitute: Formula) -> Formula:
        budget.check()
        return substituted(base, part, substitute)

    def spare_in(guess: Formula) -> int:
        return (program_class.size or 0) - (measure(guess).size or 0)

    parts = [node for node in walk(base) if isinstance(node, Formula)][::-1]
    plain = [TRUE, *counted_tokens(tokens)]
    spare = spare_in(base)

    def switches(part: Formula) -> Iterator[Formula]:
        for counted in dict.fromkeys([*plain, part]):
            for shape in _SWITCHED:
                # The smallest switch shows what the rest costs.
                room = 3 + spare_in(replacing(part, shape(part, count(counted) > 1)))
                for widest in (_WIDEST_CONSTANT, _MODEST_WIDTH) if room >= 1 else ():
                    yield replacing(part, shape(part, late_switch(counted, room, program_class, widest)))

    changes = (replacing(part, change) for part in parts for change in _changes(part, spare, program_class))
    # With size to spare a switch on the whole program is nearly the best, so it comes first.
    return chain(switches(base), changes, *map(switches, parts[1:]))


def negated(switch: Formula) -> Formula:
    return (
        switch.args[0].compare("<=", switch.args[1])
        if switch.op is Op.COMPARE and switch.value == ">"
        else negate(switch)
    )


_SWITCHED = (lambda part, switch: part | switch, lambda part, switch: part & negated(switch))


def _changes(part: Formula, spare: int, program_class: ProgramClass) -> Iterator[Formula]:
    """The part dropped, or with one operator or constant changed."""
    yield from (TRUE, FALSE)
    if part.op is Op.COMPARE:
        weights, constant = difference(part)
        widest = min(bits(constant) + max(0, spare), _limit(program_class.precision), _WIDEST_CONSTANT)
        largest = (1 << widest) - 1
        for shifted in dict.fromkeys([constant, constant - 1, constant + 1, -largest, largest]):
            yield from map(Linear(weights, shifted).compare, RELATIONS)
        for atom, weight in weights.items():
            for changed in (weight - 1, weight + 1, 0):
                kept = {term: factor for term, factor in {**weights, atom: changed}.items() if factor}
                yield Linear(kept, constant).compare(part.value)
        return
    yield from part.args
    match part.op:
        case Op.AND | Op.OR:
            yield Formula(Op.OR if part.op is Op.AND else Op.AND, part.args)
        case Op.PREVIOUSLY:
            yield from (previously(part), count(part.args[0]) >= 1)
        case Op.HISTORICALLY:
            yield ~previously(~part.args[0])
        case Op.AGO:
            yield from (ago(part.args[0], abs(part.value + change)) for change in (-1, 1))
        case Op.PERIOD:
            modulus, remainder = part.value
            yield from (period(modulus + 1, remainder), period(2 * modulus, remainder))
