"""From `plus` to comparisons `#φ ≥ c` (Lemma 4.2), and on to temporal logic (Proposition 4.4)."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate
from math import gcd
from typing import Any, Generic

from crasp.budget import Budget
from crasp.errors import UnsupportedError
from crasp.logic.builder import count, previously
from crasp.logic.connectives import conjoin, disjoin
from crasp.logic.desugar import temporal_as_counts
from crasp.logic.formula import TRUE, Formula, Node, Op, walk
from crasp.logic.measures import bits
from crasp.logic.thresholds import Threshold, comparison_as_thresholds
from crasp.translate.core import to_core
from crasp.translate.rewriting import (
    MAX_RESULT_SIZE,
    AnyProgram,
    check_size,
    image_of,
    refuse_position_calls,
    rewrite_program,
    roots_of,
)

AtLeast = Callable[[Formula, int], Formula]

# `&&`, `||` and a use of each operand.
_SIZE_OF_CHOICE = 4


def to_decomposed(program: AnyProgram, budget: Budget) -> AnyProgram:
    """An equivalent program, no deeper, whose only counting form is `#φ >= c`."""
    program = rewrite_program(_plain(program, "decomposed", budget), temporal_as_counts, budget)
    plan = _Decomposition(program, "decomposed", budget)
    size = plan.size + sum(plan.asked(operand) * (3 + bits(most)) for operand, most in plan.largest.items())
    check_size("decomposed", size, "a sum has a case for each least way to reach its constant")
    return plan.build(lambda operand, times: count(operand) >= times)


def to_tl(program: AnyProgram, budget: Budget) -> AnyProgram:
    """An equivalent program without counts. `#φ >= c` nests `previously` c deep."""
    plan = _Decomposition(_plain(program, "tl", budget), "tl", budget)
    size = plan.size + sum(3 * most + 4 * plan.asked(operand) for operand, most in plan.largest.items())
    check_size("tl", size, "it spells each constant in unary")
    # Entry c - 1 of a chain holds where the operand holds for at least the c-th time.
    chains: dict[Formula, list[Formula]] = {}

    def at_least(operand: Formula, times: int) -> Formula:
        chain = chains.setdefault(operand, [operand])
        while len(chain) < times:
            budget.check()
            chain.append(conjoin([operand, previously(chain[-1])]))
        return disjoin([chain[times - 1], previously(chain[times - 1])])

    return plan.build(at_least)


def _plain(program: AnyProgram, form: str, budget: Budget) -> AnyProgram:
    refuse_position_calls(program, f"the {form} form")
    return to_core(program, budget)


class _LeastTuples:
    """The least tuples of counts at which a sum reaches each of its bounds, as a trie with shared tails.

    Heavy counts are chosen first. The count that completes a tuple then overshoots by less than any weight
    in the tuple, so no other can be lowered: every path is a least tuple, and each least tuple is a path.
    """

    def __init__(self, weights: dict[Formula, int]) -> None:
        self.summands = sorted(weights.items(), key=lambda summand: -summand[1])
        self.divisors = list(accumulate((weight for _, weight in reversed(self.summands)), gcd))[::-1]
        self.bounds: set[int] = set()
        # For each summand, the amounts that it and the later ones may still have to make up.
        self.needs: list[Iterable[int]] = []

    def plan(self, allowance: int) -> list[int]:
        """The number of choices at each summand: exact within `allowance`, and estimated past it."""
        needs = self.bounds
        choices: list[int] = []
        for place, (_, weight) in enumerate(self.summands[:-1]):
            if allowance < 0:
                amounts = min(choices[-1], max(self.bounds) // self.divisors[place])
                choices.append(amounts * (max(self.bounds) // (2 * weight) + 2))
                continue
            self.needs.append(needs)
            choices.append(sum(_times(need, weight) + 1 for need in needs))
            allowance -= choices[-1]
            if allowance >= 0:
                greatest = {need % weight: need for need in sorted(needs)}.values()
                needs = {
                    self._rounded(rest, place + 1) for need in greatest for rest in range(need, 0, -weight)
                }
        self.needs.append(needs)
        return [*choices, choices[-1] if allowance < 0 and choices else len(needs)]

    def build(self, at_least: AtLeast, budget: Budget) -> dict[int, Formula]:
        """A formula for each bound."""
        operand, weight = self.summands[-1]
        tails = {need: at_least(operand, _times(need, weight)) for need in sorted(self.needs[-1])}
        for place in reversed(range(len(self.summands) - 1)):
            operand, weight = self.summands[place]
            reached = {}
            for need in budget.paced(sorted(self.needs[place])):
                cases = [at_least(operand, _times(need, weight))]
                for times in budget.paced(reversed(range(_times(need, weight)))):
                    tail = tails[self._rounded(need - times * weight, place + 1)]
                    cases.append(conjoin([at_least(operand, times) if times else TRUE, tail]))
                reached[need] = disjoin(cases)
            tails = reached
        return tails

    def _rounded(self, need: int, place: int) -> int:
        return _times(need, self.divisors[place]) * self.divisors[place]


def _times(need: int, weight: int) -> int:
    return -(-need // weight)


class _Decomposition(Generic[AnyProgram]):
    """What decomposing a program takes, worked out before anything is built."""

    def __init__(self, program: AnyProgram, form: str, budget: Budget) -> None:
        self.program: AnyProgram = rewrite_program(program, comparison_as_thresholds, budget)
        self.budget = budget
        self.formulas = [node for node in walk(*roots_of(self.program)) if isinstance(node, Formula)]
        self.thresholds: dict[Node, tuple[_LeastTuples, int]] = {}
        sums: dict[frozenset[tuple[Formula, int]], _LeastTuples] = {}
        for node in budget.paced(self.formulas):
            if node.op is Op.COMPARE:
                weights, bound = Threshold.of(node)
                if min(weights.values()) < 0:
                    raise UnsupportedError(
                        f"the {form} form needs a `plus` program, in which no comparison subtracts counts "
                        f"or has them on both sides; this one has {str(node).splitlines()[-1][:120]}"
                    )
                total = sums.setdefault(frozenset(weights.items()), _LeastTuples(weights))
                total.bounds.add(bound)
                self.thresholds[node] = total, bound
        # The size of everything but the formulas `#φ >= c`; and for each φ, the largest c and the uses.
        self.size = 2 * (len(self.formulas) - len(self.thresholds))
        self.largest: defaultdict[Formula, int] = defaultdict(int)
        self._uses: defaultdict[Formula, int] = defaultdict(int)
        for total in sums.values():
            choices = total.plan(
                (MAX_RESULT_SIZE - self.size) // _SIZE_OF_CHOICE if self.size < MAX_RESULT_SIZE else 0
            )
            self.size += _SIZE_OF_CHOICE * sum(choices[:-1])
            for (operand, weight), uses in zip(total.summands, choices, strict=True):
                self.largest[operand] = max(self.largest[operand], _times(max(total.bounds), weight))
                self._uses[operand] += uses

    def asked(self, operand: Formula) -> int:
        """At most how many different constants the count of `operand` is compared with."""
        return min(self._uses[operand], self.largest[operand])

    def build(self, at_least: AtLeast) -> AnyProgram:
        images: dict[Node, Any] = {}
        built: dict[_LeastTuples, dict[int, Formula]] = {}

        @cache
        def counted(operand: Formula, times: int) -> Formula:
            self.budget.check()
            return at_least(images[operand], times)

        for node in self.budget.paced(self.formulas):
            if node not in self.thresholds:
                images[node] = node.with_args(images[arg] for arg in node.args)
                continue
            total, bound = self.thresholds[node]
            if total not in built:
                built[total] = total.build(counted, self.budget)
            images[node] = built[total][bound]
        return image_of(self.program, images)
