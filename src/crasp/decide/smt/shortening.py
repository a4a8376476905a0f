"""Finding the shortest of the words that a solver's models stand for."""

from dataclasses import dataclass
from itertools import chain

from crasp.decide.finding import Finding
from crasp.decide.smt.solver import Solver, Waiting
from crasp.logic.alphabet import Token
from crasp.logic.words import Word

# A block and its repeats. The block holds the tokens whose Booleans are true. Terms are names or constants.
Power = tuple[list[tuple[Token, str]], str]


@dataclass
class Shortening:
    """`shape` names the Booleans that make the problem hard: with them fixed, only the exponents are left."""

    solver: Solver
    powers: list[Power]
    length: str
    shape: list[str]
    finding: Finding
    method: str

    def run(self, *, covered: int | None) -> Waiting[None]:
        """The models include all words up to length `covered`, or all words if that is None."""
        finding = self.finding
        while not finding.proved:
            limit = None if finding.word is None else finding.word.length - 1
            model = yield from self._model(limit, [])
            if model is None:
                if limits := [length for length in (limit, covered) if length is not None]:
                    finding.exclude_up_to(min(limits), self.method)
                else:
                    finding.exclude_all(self.method)
                return
            yield from self._shorten_exponents(
                [name if model[name] else f"(not {name})" for name in self.shape]
            )

    def _shorten_exponents(self, shape: list[str]) -> Waiting[None]:
        excluded, bisects = 0, False
        while (word := self.finding.word) and (
            excluded := max(excluded, self.finding.none_up_to)
        ) < word.length - 1:
            # A model is often the best one already, so every other success asks only for one token fewer.
            limit = (excluded + word.length) // 2 if bisects else word.length - 1
            if (yield from self._model(limit, shape)) is None:
                excluded = limit
            else:
                bisects = not bisects

    def _model(self, limit: int | None, shape: list[str]) -> Waiting[dict[str, int] | None]:
        """A model of at most that length, whose word is reported."""
        conditions = shape if limit is None else [*shape, f"(<= {self.length} {limit})"]
        self.solver.add(f"(push)(assert (and true {' '.join(conditions)}))")
        model = None
        if (yield from self.solver.check()):
            flags = (flag for block, _ in self.powers for _, flag in block)
            names = chain((repeats for _, repeats in self.powers), flags, self.shape)
            model = yield from self.solver.values([*dict.fromkeys(names)])
            runs = (
                (tuple(token for token, flag in block if model[flag]), model[repeats])
                for block, repeats in self.powers
            )
            self.finding.found(Word.from_runs(runs), self.method)
        self.solver.add("(pop)")
        return model
