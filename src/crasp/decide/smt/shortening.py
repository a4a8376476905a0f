"""Finding the shortest of the words that a solver's models stand for."""

from crasp.decide.finding import Finding
from crasp.decide.process import Waiting
from crasp.decide.smt.solver import Solver
from crasp.logic.alphabet import Token
from crasp.logic.words import Word

# A block and its repeats. The block holds the tokens whose Booleans are true. Terms are names or constants.
Power = tuple[list[tuple[Token, str]], str]


def shorten(
    solver: Solver, powers: list[Power], length: str, shape: list[str], finding: Finding, method: str
) -> Waiting[None]:
    """Reports ever shorter words, until no model has a shorter one than `finding`.

    `shape` names the Booleans that make the problem hard: with them fixed, only the exponents are left.
    """
    names = [*(repeats for _, repeats in powers), *(flag for block, _ in powers for _, flag in block), *shape]

    def try_up_to(limit: int | None, fixed: list[str]) -> Waiting[dict[str, int] | None]:
        conditions = fixed if limit is None else [*fixed, f"(<= {length} {limit})"]
        if model := (yield from solver.model(conditions, [*dict.fromkeys(names)])):
            runs = ((tuple(token for token, flag in block if model[flag]), model[n]) for block, n in powers)
            finding.found(Word.from_runs(runs), method)
        return model

    while model := (yield from try_up_to(finding.word.length - 1 if finding.word else None, [])):
        fixed = [name if model[name] else f"(not {name})" for name in shape]
        excluded, bisects = 0, False
        while (word := finding.word) and (excluded := max(excluded, finding.none_up_to)) < word.length - 1:
            # A model is often the best one already, so every other success asks only for one token fewer.
            limit = (excluded + word.length) // 2 if bisects else word.length - 1
            if (yield from try_up_to(limit, fixed)):
                bisects = not bisects
            else:
                excluded = limit
