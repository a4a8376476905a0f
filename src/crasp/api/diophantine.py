"""Polynomial equations as programs, and solving them by a search for an accepted word."""

from collections.abc import Iterable

from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.logic.alphabet import joint_tokens
from crasp.results.diophantine import Diophantine
from crasp.syntax.equations import parse_equations
from crasp.translate.diophantine import SolutionWords
from crasp.translate.equation_systems import to_system


def diophantine(
    *equations: str | Iterable[str],
    solve: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Diophantine:
    """Polynomial equations over the natural numbers, 0 included, as a program of depth at most 2.

    With `solve`, the search behind `witness` looks for an accepted word, which is decoded and checked.
    """
    budget = Budget(timeout, memory)
    texts = [text for given in equations for text in ([given] if isinstance(given, str) else given)]
    parsed = parse_equations(texts)
    encoding = SolutionWords(to_system(parsed))
    result = Diophantine(encoding.program, tuple(map(str, encoding.system.equations)), parsed, encoding)
    if not solve:
        return result
    from crasp.decide.questions import find_witness

    tokens = joint_tokens(result.program)
    return result.searched(find_witness(result.program, tokens, budget, progress=progress))
