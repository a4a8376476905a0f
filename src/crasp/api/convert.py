"""Translating an input into another form, joining programs, and recognising Chen et al.'s class."""

from typing import Any

from crasp.api.inputs import Alphabet, Source, load, load_language, load_tasks, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, seldom_collecting
from crasp.decide.smt.horn import horn_clauses
from crasp.errors import InputError
from crasp.logic.program import Program
from crasp.machine.lowering import lower
from crasp.machine.reader import program_of
from crasp.results.conversion import Conversion
from crasp.translate import concatenation
from crasp.translate.chen import ChenMember, recognise
from crasp.translate.core import to_core
from crasp.translate.decompose import to_decomposed, to_tl
from crasp.translate.depth2 import to_depth2
from crasp.translate.latex import to_latex
from crasp.translate.mona import to_mona

FORMS = ("cr", "core", "decomposed", "tl", "depth2", "dfa", "dot", "svg", "latex", "smt2", "mona")

_PROJECTION_NOTE = (
    "// Token t:bits stands for t. Drop each :bits from an accepted word to get one of the original.\n"
)


@seldom_collecting()
def convert(
    source: Source,
    to: str,
    *,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Conversion:
    """`source` in the form `to`, one of `FORMS`. A task stays a task, but `smt2` and `mona` need one output.

    Raises `UnsupportedError` if it has no such form, `LimitError` if that is too large, and `OutOfBudget`.
    """
    if to not in FORMS:
        raise InputError(f"there is no form {to!r}: the forms are {', '.join(FORMS)}")
    budget = Budget(timeout, memory)
    (task,), tokens = load_tasks(
        load_language(source) if to in ("smt2", "mona") else source, alphabet=alphabet
    )
    if to in ("dfa", "dot", "svg"):
        from crasp.automata.drawing import to_dfa_text, to_dot, to_svg

        draw = {"dfa": to_dfa_text, "dot": to_dot, "svg": to_svg}[to]
        return Conversion(
            to, draw(task.language if task.is_language and task.language else task, tokens, budget)
        )
    language = task.language if task.is_language else None
    program: Any = program_of(language, tokens, budget) if language else task.as_program(tokens, budget)
    match to:
        case "latex":
            return Conversion(to, to_latex(program))
        case "smt2":
            return Conversion(to, horn_clauses(lower(program, tokens, budget), budget))
        case "mona":
            return Conversion(to, to_mona(program, tokens, budget))
        case "depth2":
            shallow, projection = to_depth2(program, tokens, budget)
            note = "" if shallow is program else _PROJECTION_NOTE
            return Conversion(to, note + str(shallow), shallow, projection)
        case "core" | "decomposed" | "tl":
            program = {"core": to_core, "decomposed": to_decomposed, "tl": to_tl}[to](program, budget)
    return Conversion(to, str(program), program)


def concatenate(
    *sources: Source,
    separator: str = "$",
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Program:
    """The program for a word of each regulated input, in order, with `separator` between them (Lemma 3.5).

    A block may be empty if its program holds with all counts at zero.
    """
    languages, tokens = load_together(*sources, alphabet=alphabet)
    budget = Budget(timeout, memory)
    programs = [program_of(language, tokens, budget) for language in languages]
    return concatenation.concatenate(programs, tokens, separator)


def chen_member(source: Source) -> ChenMember | None:
    """The member of Chen et al.'s class (Definition A.1) that a program spells, or None."""
    language = load(source)
    return recognise(language) if isinstance(language, Program) else None
