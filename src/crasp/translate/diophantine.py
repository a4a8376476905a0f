"""A system of equations as a program of depth at most 2 whose words are its solutions (Theorem 3.1).

A variable's value is the count of its letter. Sums and constant multiples are terms, and need no letters.
A product x·y = z needs the stretch (z^x y Z^x Y)^y of Lemma 3.4, where Y and Z are spelled y' and z'.
The stretches come in a fixed order, and each equation is checked as soon as its letters have passed. So a
solution has one word, padding aside, and a search can drop a prefix at its first mistake.
"""

from collections import defaultdict
from typing import NamedTuple

from crasp.errors import LimitError
from crasp.logic.builder import all_of, any_of, count, historically, implies, previously
from crasp.logic.connectives import conjoin, disjoin
from crasp.logic.formula import FALSE, Formula, Op, Term, as_term
from crasp.logic.linear import difference
from crasp.logic.program import Program
from crasp.logic.words import Run, Word
from crasp.translate.equation_systems import Constant, EquationSystem
from crasp.translate.rewriting import spell_amount

MAX_PRODUCTS = 1000
MAX_ENCODED_ROUNDS = 250_000

# Nothing counts this letter. It gives the solution with all zeros a non-empty word.
PADDING = "_"


class Multiplication(NamedTuple):
    """`left * right = result`. Its rounds are counted by the letter `turn`, which may be `right` itself."""

    left: str
    right: str
    result: str
    turn: str

    @property
    def letters(self) -> tuple[str, str, str, str]:
        return self.result, self.turn, f"{self.result}'", f"{self.turn}'"

    def rules(self) -> Formula:
        """What must hold at every position. `endings` has the rest of Lemma 3.4."""
        up, turn, down, back = self.letters
        turned, height = count(turn) - count(back), count(up) - count(down)
        rules = [
            (as_term(0) <= turned) & (turned <= 1),
            (as_term(0) <= height) & (height <= count(self.left)),
            implies(up, turned == 0),
            implies(down, turned == 1),
            implies(turn, height == count(self.left)),
            implies(back, height == 0),
        ]
        return all_of(rules if turn == self.right else [*rules, count(turn) <= count(self.right)])

    def endings(self) -> list[Formula]:
        up, turn, down, back = self.letters
        pairs = [(turn, back), (up, down), (turn, self.right)]
        return [count(one) == count(other) for one, other in pairs if one != other]


# A stretch of the word: a variable's letter repeated, or the rounds of a product.
Stretch = str | Multiplication


class SolutionWords:
    """The program of a system, and the maps between solutions and accepted words."""

    def __init__(self, system: EquationSystem) -> None:
        self.system = system
        products, checks = _products_and_checks(system)
        if len(products) > MAX_PRODUCTS:
            raise LimitError(
                f"the equations need {len(products):,} products, past the limit of {MAX_PRODUCTS:,}"
            )
        self.stretches = _arrange(system.variables, products, checks)
        letters = [letter for stretch in self.stretches for letter in _letters(stretch)]
        # Without products the order of letters is irrelevant, and depth 1 keeps every question decidable.
        lines = self._ordered_lines(checks) if products else {"out": all_of(checks)}
        self.program = Program(lines["out"], alphabet=[*letters, PADDING], lines=lines)

    def encode(self, solution: dict[str, int]) -> Word:
        values = self.system.extend(solution)
        products = [stretch for stretch in self.stretches if isinstance(stretch, Multiplication)]
        rounds = sum(values[product.right] for product in products)
        if rounds > MAX_ENCODED_ROUNDS:
            raise LimitError(
                f"the word has {spell_amount(rounds)} rounds of multiplication, "
                f"past the limit of {MAX_ENCODED_ROUNDS:,}"
            )
        runs: list[Run] = []
        for stretch in self.stretches:
            if isinstance(stretch, str):
                runs.append(((stretch,), values[stretch]))
            else:
                repeats = (values[stretch.left], 1) * 2
                runs += [((letter,), n) for letter, n in zip(stretch.letters, repeats, strict=True)] * values[
                    stretch.right
                ]
        return Word.from_runs(
            runs if any(values[name] for name in self.system.variables) else [((PADDING,), 1)]
        )

    def word_length(self, solution: dict[str, int]) -> int:
        values = self.system.extend(solution)
        lengths = (
            values[stretch]
            if isinstance(stretch, str)
            else 2 * (values[stretch.left] + 1) * values[stretch.right]
            for stretch in self.stretches
        )
        return max(1, sum(lengths))

    def decode(self, word: Word) -> dict[str, int]:
        counts = word.counts
        return {name: counts[name] for name in self.system.variables}

    def _ordered_lines(self, checks: list[Formula]) -> dict[str, Formula]:
        places = {
            letter: place for place, stretch in enumerate(self.stretches) for letter in _letters(stretch)
        }
        due: list[list[Formula]] = [[] for _ in self.stretches]
        for check in checks:
            due[max(map(places.__getitem__, _counted(check)), default=0)].append(check)
        lines: list[tuple[str, Formula]] = []
        later = FALSE
        for stretch, endings in reversed(list(zip(self.stretches, due, strict=True))):
            here, rules = any_of(_letters(stretch)), []
            if isinstance(stretch, Multiplication):
                rules, endings = [stretch.rules()], [*stretch.endings(), *endings]
            if later is not FALSE:
                rules.append(implies(here, ~previously(later)))
                rules += [implies(later, all_of(endings))] if endings else []
            line = conjoin([*([historically(all_of(rules))] if rules else []), *endings])
            lines.insert(0, (f"stretch_{_letters(stretch)[0]}", line))
            later = disjoin([later, here])
        return {
            **{name: line for name, line in lines if line.args},
            "out": conjoin(line for _, line in lines),
        }


def _products_and_checks(system: EquationSystem) -> tuple[list[tuple[str, str, str]], list[Formula]]:
    """The products of two unknowns, and the other equations as comparisons of counts."""
    terms: dict[str, Term] = {name: count(name) for name in system.variables}
    products, checks = [], []
    for equation in system.equations:
        if isinstance(equation, Constant):
            term = as_term(equation.value)
        elif equation.operator == "+":
            left, right = terms[equation.left], terms[equation.right]
            term = left if right is as_term(0) else left + right
        elif terms[equation.left].op is Op.CONSTANT:
            term = terms[equation.left] * terms[equation.right]
        else:
            products.append((equation.left, equation.right, equation.result))
            terms[equation.result] = count(equation.result)
            continue
        if equation.result not in terms:
            terms[equation.result] = term
        else:
            checks.append(
                terms[equation.result] == term if term.op is Op.CONSTANT else term == terms[equation.result]
            )
    return products, checks


def _arrange(
    variables: tuple[str, ...], products: list[tuple[str, str, str]], checks: list[Formula]
) -> list[Stretch]:
    """A free variable comes as late as it can, and one that an equation then fixes comes at once."""
    results = {result for _, _, result in products}
    missing = [_counted(check) for check in checks]
    waiting: defaultdict[str, list[set[str]]] = defaultdict(list)
    for unplaced in missing:
        for name in unplaced:
            waiting[name].append(unplaced)
    stretches: list[Stretch] = []
    placed: set[str] = set()

    def place(first: Stretch) -> None:
        pending = [first]
        for stretch in pending:
            if stretch in placed:
                continue
            stretches.append(stretch)
            placed.update(_letters(stretch))
            for letter in _letters(stretch):
                for unplaced in waiting[letter]:
                    unplaced.remove(letter)
                    if len(unplaced) == 1:
                        pending += unplaced - results

    for left, right, result in products:
        place(left)
        place(Multiplication(left, right, result, f"{result}.{right}" if right in placed else right))
    for name in variables:
        place(name)
    return stretches


def _letters(stretch: Stretch) -> tuple[str, ...]:
    return (stretch,) if isinstance(stretch, str) else stretch.letters


def _counted(check: Formula) -> set[str]:
    return {atom.args[0].value for atom in difference(check).weights}
