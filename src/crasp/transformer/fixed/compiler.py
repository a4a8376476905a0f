"""From programs to weights: `plus` to `fixed` (Theorem B.11), and `full` to `log`.

A comparison `Σ α·#φ ≥ k` is an average of the values −k at BOS and Σ α·φ elsewhere, whose sign a ReLU stage
reads. Values are in units of the grid's step, which leaves the sign alone and saves precision.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.machine.gates import Period
from crasp.transformer.fixed.attention import Kind, attention_of
from crasp.transformer.fixed.files import digest
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.numbers import MAX_PRECISION, FixedPoint
from crasp.transformer.fixed.plan import NOT_BOS, CountTest, Form, Level, Plan, add_forms
from crasp.transformer.fixed.weights import Affine, Head, Layer, Stage, Weights, check_weight_count

_EVERYWHERE: Form = {NOT_BOS: 1}

# A form and a bias for each output.
_Rows = list[tuple[Form, int]]


class _Sparse(NamedTuple):
    """Some outputs of an affine map. A size of 0 stands for the width, which is not yet known."""

    rows: dict[int, tuple[Form, int]]
    outputs: int = 0
    inputs: int = 0

    @classmethod
    def of(cls, rows: _Rows) -> "_Sparse":
        return cls(dict(enumerate(rows)), len(rows))

    def largest(self) -> int:
        """No weight is larger, nor any output on inputs of 0 and 1."""
        return max(
            max(sum(w for w in form.values() if w > 0), -sum(w for w in form.values() if w < 0), abs(bias))
            for form, bias in self.rows.values()
        )

    def shape(self, width: int) -> tuple[int, int]:
        return self.outputs or width, self.inputs or width

    def dense(self, width: int) -> Affine:
        weight = np.zeros(self.shape(width), dtype=np.int64)
        bias = np.zeros(len(weight), dtype=np.int64)
        for row, (form, offset) in self.rows.items():
            weight[row, list(form)], bias[row] = list(form.values()), offset
        return Affine(weight, bias)


_Maps = tuple[_Sparse, ...]


def compile_program(program: Program, tokens: Tokens, kind: Kind, *, one_head: bool = False) -> Transformer:
    """`one_head` gives a `fixed` model one head a layer, at twice the depth. A `log` model always has one."""
    rounds_shares = attention_of(kind).rounds_shares
    one_head = one_head and rounds_shares
    plan = Plan(program, tokens, kind, marks_counted=rounds_shares and not one_head)
    builder = _WeightWriter(plan, _fraction(plan, one_head) if rounds_shares else 0)
    for level in plan.levels:
        if not rounds_shares:
            builder.add_level(level, [(level.comparisons, {})])
            continue
        capped = [
            c._replace(weights={x: min(w, c.bound) for x, w in c.weights.items()}) for c in level.comparisons
        ]
        if one_head:
            builder.add_level(level, [(capped, builder.mark_late_positions(level))])
        else:
            builder.add_level(level, [([c], add_forms((1, _EVERYWHERE), (-1, c.counted))) for c in capped])
    return builder.model(kind)


class Positions(NamedTuple):
    """What weights cannot say: the coordinates that hold a `period`, and how far back each head looks.

    A head with a distance above 0 hides every token, and needs a bias that undoes that at its distance.
    """

    periods: dict[int, Period]
    distances: list[list[int]]  # by layer, then by head


def compile_with_positions(program: Program, tokens: Tokens) -> tuple[Weights, Positions]:
    """Any program as `log` weights, which mean the program only together with their positions."""
    plan = Plan(program, tokens, None, marks_counted=False)
    builder = _WeightWriter(plan, 0)
    distances = [sorted({test.distance for test in level.comparisons}) for level in plan.levels]
    for level, own in zip(plan.levels, distances, strict=True):
        tests = [[test for test in level.comparisons if test.distance == distance] for distance in own]
        builder.add_level(level, [(some, _EVERYWHERE if some[0].distance else {}) for some in tests])
    return builder.model("log"), Positions(plan.periods, distances)


def _counted(level: Level) -> list[int]:
    return sorted({coordinate for comparison in level.comparisons for coordinate in comparison.weights})


def _largest_bound(level: Level) -> int:
    return max(comparison.bound for comparison in level.comparisons)


def _fraction(plan: Plan, one_head: bool) -> int:
    """A `fixed` head tells counts apart only while it attends to at most 2^s positions, BOS included."""
    needs = [
        (_largest_bound(level) << len(_counted(level))) + 1 if one_head else _largest_bound(level)
        for level in plan.levels
    ]
    return (max(needs, default=1) - 1).bit_length()


class _WeightWriter:
    def __init__(self, plan: Plan, fraction: int) -> None:
        self.plan, self.fraction, self.one = plan, fraction, 1 << fraction
        # exp(−(s + 1)) is below the grid's step, so this score hides a position.
        self.hidden_score = -(fraction + 1) * self.one
        self.layers: list[tuple[list[_Maps], list[_Maps]]] = []

    def add_level(self, level: Level, heads: list[tuple[list[CountTest], Form]]) -> None:
        """Each head serves its comparisons, and ignores the positions where its form is 1."""
        scored: list[tuple[list[CountTest], _Rows, _Rows]] = [
            (comparisons, [({}, self.one)], [(add_forms((self.hidden_score, ignored)), 0)])
            for comparisons, ignored in heads
        ]
        self._add_layer(scored, level.rounds)

    def mark_late_positions(self, level: Level) -> Form:
        """Adds a layer that marks where the counted bits repeat a pattern more often than any bound needs."""
        bits = [{coordinate: 1} for coordinate in _counted(level)]
        flipped = [add_forms((1, _EVERYWHERE), (-1, bit)) for bit in bits]
        # Their product is the Hamming distance, times the hiding score.
        queries = [(add_forms((self.one, form)), 0) for form in bits + flipped]
        keys = [(add_forms((self.hidden_score, form)), 0) for form in flipped + bits]
        late = self.plan.scratch(f"<late at depth {len(self.layers) // 2 + 1}>")
        self._add_layer([([CountTest(late, _EVERYWHERE, _largest_bound(level) + 1, {})], queries, keys)], [])
        return {late: 1}

    def _add_layer(
        self,
        heads: list[tuple[list[CountTest], _Rows, _Rows]],
        rounds: list[dict[int, Form]],
    ) -> None:
        one, maps = self.one, []
        units: _Rows = []
        results = {}
        for comparisons, queries, keys in heads:
            values = {}
            for result, weights, bound, *_ in comparisons:
                average = self.plan.scratch(f"<average for {self.plan.names[result]}>")
                values[average] = add_forms((1, weights), (bound, _EVERYWHERE)), -bound
                # The two units differ by one step exactly where the average is negative.
                results[result] = {len(units): -one * one, len(units) + 1: one * one}, one
                units += [({average: -one}, 0), ({average: -one}, -1)]
            maps.append((_Sparse.of(queries), _Sparse.of(keys), _Sparse(values)))
        stages = [(_Sparse.of(units), _Sparse(results, inputs=len(units)))] if heads else []
        for gates in rounds:
            up = _Sparse.of([(add_forms((one, form)), 0) for form in gates.values()])
            down = {coordinate: ({unit: one}, 0) for unit, coordinate in enumerate(gates)}
            stages.append((up, _Sparse(down, inputs=len(gates))))
        self.layers.append(([*maps], [*stages]))

    def model(self, kind: Kind) -> Transformer:
        plan, width = self.plan, len(self.plan.names)
        output = _Sparse.of([(add_forms((self.one, plan.output)), 0)])
        maps = [
            output,
            *(part for heads, stages in self.layers for parts in heads + stages for part in parts),
        ]
        precision = max(self.one, *(part.largest() for part in maps)).bit_length() + 1
        if precision > MAX_PRECISION:
            raise LimitError(
                f"the constants need {precision} bits of precision, past the limit of {MAX_PRECISION}"
                + (": --kind log needs about half as many" if kind == "fixed" else "")
            )
        check_weight_count(sum(rows * columns for rows, columns in (part.shape(width) for part in maps)))
        embedding = np.zeros((len(plan.tokens), width), dtype=np.int64)
        for coordinate, mask in plan.token_masks.items():
            embedding[:, coordinate] = [(mask >> code & 1) * self.one for code in range(len(plan.tokens))]
        layers = tuple(
            Layer(
                tuple(Head(*(part.dense(width) for part in parts)) for parts in heads),
                tuple(Stage(*(part.dense(width) for part in parts)) for parts in stages),
            )
            for heads, stages in self.layers
        )
        numbers, bos = FixedPoint(precision, self.fraction), np.zeros(width, dtype=np.int64)
        names = _unique(plan.names)
        model = Transformer(kind, numbers, plan.tokens, bos, embedding, layers, output.dense(width), names)
        return replace(model, seal=digest(model))


def _unique(names: list[str]) -> tuple[str, ...]:
    """A reassigned name keeps its last meaning, and earlier ones get primes."""
    taken: dict[str, None] = {}
    for name in reversed(names):
        while name in taken:
            name += "′"
        taken[name] = None
    return tuple(reversed(taken))
