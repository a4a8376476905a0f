"""From a program to a list of gates with named coordinates, each placed in a layer and a stage.

A *level* is what one layer computes: some count tests, and then *rounds* of Boolean gates, one a stage.
"""

from collections import Counter
from typing import NamedTuple

from crasp.errors import UnsupportedError
from crasp.logic.alphabet import Tokens, quote
from crasp.logic.desugar import split_cases, temporal_as_counts
from crasp.logic.formula import Formula, Node, Op, rewrite, walk
from crasp.logic.linear import difference
from crasp.logic.measures import within
from crasp.logic.program import Program
from crasp.machine.gates import ALWAYS, NEVER, Ago, And, AtLeast, IsToken, Period, Sum, cone, inputs_of
from crasp.machine.lowering import Lowering
from crasp.transformer.fixed.attention import Kind, attention_of
from crasp.transformer.fixed.weights import check_weight_count

_LONGEST_NAME = 60

# Weights by coordinate.
Form = dict[int, int]

NOT_BOS = 0


class CountTest(NamedTuple):
    """Coordinate `result` says whether `Σ weights[x]·#x ≥ bound`, where the bound is at least 1.

    `counted` is 1 where some x is. Only the `fixed` kind needs it. With a `distance`, only the position
    that far back is counted, which gives `ago`.
    """

    result: int
    weights: Form
    bound: int
    counted: Form
    distance: int = 0


class Level(NamedTuple):
    """The comparisons of one depth, then rounds of Boolean gates: each sets a coordinate to relu(form)."""

    comparisons: list[CountTest]
    rounds: list[dict[int, Form]]


def add_forms(*scaled: tuple[int, Form]) -> Form:
    total: Counter[int] = Counter()
    for factor, form in scaled:
        total.update({coordinate: factor * weight for coordinate, weight in form.items()})
    return dict(total)


class Plan:
    """Each coordinate holds a literal: 0 at BOS, and else 1 where the literal holds.

    Without a `kind` it takes any program. Level 0 comes before all attention, and only `periods` need it.
    """

    def __init__(self, program: Program, tokens: Tokens, kind: Kind | None, *, marks_counted: bool) -> None:
        if kind is not None:
            _check_fragment(program, kind)
        self.tokens = tokens
        self.names = ["<not BOS>"]
        self.token_masks = {NOT_BOS: (1 << len(tokens)) - 1}
        self.periods: dict[int, Period] = {}
        self.levels = [Level([], [])]
        self._circuit = Lowering(tokens)
        self._coordinates = {ALWAYS: NOT_BOS}
        self._ready = {NOT_BOS: (0, 0)}  # the level and the round after which a coordinate is set

        images = rewrite(
            [program.output], lambda n: split_cases(n) if n.op is Op.COMPARE else temporal_as_counts(n)
        )
        output = self._circuit.literal(images[program.output])
        self._given = {
            self._circuit.literal(images[line.node]): line.name
            for line in reversed(program.lines)
            if isinstance(line.node, Formula) and line.node in images
        }
        needed = self._needed([output])
        sums = {index: gate for index in needed if isinstance(gate := self._circuit.gates[index], Sum)}
        self._any = {index: self._any_of(gate) for index, gate in sums.items() if marks_counted}
        needed = self._needed([output, *self._any.values()])
        check_weight_count(len(needed) ** 2)
        wanted = {*self._given, *(literal for gate in sums.values() for _, literal in gate.steps)}
        # The gates that `_any_of` added come last, yet comparisons read them.
        for index in self._in_order(needed):
            self._place(index)
            for literal in sorted({2 * index, 2 * index + 1} & wanted - {NEVER, *self._coordinates}):
                self._derive(literal, self.form(literal))
        self.output = self.form(output)
        self.levels = [level for level in self.levels if any(level)]

    def form(self, literal: int) -> Form:
        if literal in self._coordinates:
            return {self._coordinates[literal]: 1}
        return add_forms((1, {NOT_BOS: 1}), (-1, {self._coordinates[literal ^ 1]: 1}))

    def scratch(self, name: str) -> int:
        """A new coordinate that holds no literal."""
        self.names.append(name)
        return len(self.names) - 1

    def _needed(self, literals: list[int]) -> set[int]:
        return cone(self._circuit.gates, (literal >> 1 for literal in literals)) - {0}

    def _in_order(self, gates: set[int]) -> list[int]:
        depths = {0: 0}
        for index in sorted(gates):
            gate = self._circuit.gates[index]
            depths[index] = isinstance(gate, Sum | Ago) + max(
                map(depths.__getitem__, inputs_of(gate)), default=0
            )
        return sorted(gates, key=lambda index: (depths[index], index))

    def _any_of(self, gate: Sum) -> int:
        literals = [literal for _, literal in gate.steps]
        while len(literals) > 1:
            literals = [*literals[2:], self._circuit.either(*literals[:2])]
        return literals[0]

    def _place(self, index: int) -> None:
        gate = self._circuit.gates[index]
        if isinstance(gate, IsToken):
            self._embed(2 * index, gate.mask)
        elif isinstance(gate, And):
            both = add_forms((1, self.form(gate.left)), (1, self.form(gate.right)), (-1, {NOT_BOS: 1}))
            self._derive(2 * index, both, f"{self._spell(gate.left)} && {self._spell(gate.right)}")
        elif isinstance(gate, AtLeast):
            self._compare(index, gate)
        elif isinstance(gate, Period):
            self.periods[self._hold(2 * index, f"period({gate.modulus}, {gate.remainder})", (0, 0))] = gate
        elif isinstance(gate, Ago):
            text = f"ago({self._spell(gate.literal)}, {gate.distance})"
            self._test(2 * index, text, CountTest(0, self.form(gate.literal), 1, {}, gate.distance))

    def _embed(self, literal: int, mask: int) -> None:
        members = [quote(token) for code, token in enumerate(self.tokens) if mask >> code & 1]
        coordinate = self._hold(literal, " || ".join(members), (0, 0))
        self.token_masks[coordinate] = mask

    def _derive(self, literal: int, form: Form, text: str = "") -> None:
        if opposite := self.token_masks.get(self._coordinates.get(literal ^ 1, -1)):
            self._embed(literal, self.token_masks[NOT_BOS] ^ opposite)
            return
        level, rounds_before = max(self._ready[coordinate] for coordinate in form)
        rounds = self.levels[level].rounds
        if len(rounds) == rounds_before:
            rounds.append({})
        coordinate = self._hold(literal, text or self._spell(literal), (level, rounds_before + 1))
        rounds[rounds_before][coordinate] = form

    def _compare(self, index: int, gate: AtLeast) -> None:
        total = self._circuit.gates[gate.sum]
        assert isinstance(total, Sum)
        # BOS must fail the comparison, so one with a bound below 1 gives way to its negation.
        sign, bound = (1, gate.bound) if gate.bound >= 1 else (-1, 1 - gate.bound)
        weights = {self._coordinates[literal]: sign * weight for weight, literal in total.steps}
        summands = [
            f"{'-' if sign * weight < 0 else '+'} {f'{abs(weight)} * ' * (abs(weight) > 1)}#{self._spell(x)}"
            for weight, x in sorted(total.steps, key=lambda step: sign * step[0] < 0)
        ]
        text = f"{' '.join(summands).removeprefix('+ ')} >= {bound}"
        counted = self.form(self._any[gate.sum]) if self._any else {}
        self._test(2 * index + (sign < 0), text, CountTest(0, weights, bound, counted))

    def _test(self, literal: int, text: str, test: CountTest) -> None:
        """Gives the test a coordinate for its result, in the first level that has its inputs."""
        level = 1 + max(self._ready[coordinate][0] for coordinate in test.weights)
        if len(self.levels) == level:
            self.levels.append(Level([], []))
        self.levels[level].comparisons.append(test._replace(result=self._hold(literal, text, (level, 0))))

    def _hold(self, literal: int, text: str, ready: tuple[int, int]) -> int:
        text = text if len(text) <= _LONGEST_NAME else f"<{len(self.names)}>"
        coordinate = self._coordinates[literal] = self.scratch(self._given.get(literal, text))
        self._ready[coordinate] = ready
        return coordinate

    def _spell(self, literal: int) -> str:
        if literal == ALWAYS:
            return "true"
        is_held = literal in self._coordinates
        name = self.names[self._coordinates[literal if is_held else literal ^ 1]]
        return "!" * (not is_held) + (f"({name})" if " " in name else name)


def _check_fragment(program: Program, kind: Kind) -> None:
    if within(program.measures.fragment, attention_of(kind).fragment):
        return
    seen: set[Node] = set()
    used = set(walk(program.output))
    lines = [(line.node, line.name, line.number) for line in program.lines if line.node in used]
    for root, name, number in [*lines, (program.output, "", None)]:
        for node in list(walk(root, skip=seen)):
            seen.add(node)
            if cause := _obstacle(node, kind):
                place = f"line {number} ({name})" if number else f"the line {name}" if name else "the output"
                raise UnsupportedError(f"cannot compile {place} to a {kind} transformer: {cause}")


def _obstacle(node: Node, kind: Kind) -> str | None:
    def shown() -> str:
        text = str(node).splitlines()[-1]
        return f"`{text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + '…'}`"

    if node.op in (Op.AGO, Op.PERIOD):
        return f"{shown()} needs positional encodings, and neither kind has them: crasp.to_torch does"
    if kind == "fixed" and isinstance(node, Formula) and node.op is Op.COMPARE:
        cases = walk(split_cases(node), children=lambda part: () if part.op is Op.COMPARE else part.args)
        for case in cases:
            if case.op is Op.COMPARE and len({w > 0 for w in difference(case).weights.values()}) > 1:
                return f"{shown()} has weights of both signs, so it is outside `plus`: use --kind log"
    return None
