"""How long training strings must be: for one target, or for a whole class."""

from dataclasses import replace

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.automata.regular import Regular
from crasp.bounds.complexity import length_complexity
from crasp.bounds.stand_in import with_named_stand_in
from crasp.bounds.teaching import teaching_set
from crasp.bounds.training_length import TrainingLength
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.errors import InputError, UnsupportedError
from crasp.files import StrPath
from crasp.learner.learning import equivalent_program
from crasp.logic.alphabet import Tokens, declared
from crasp.logic.measures import Fragment
from crasp.logic.program import Program
from crasp.machine.reader import Language, program_of
from crasp.results.bounds import Bound, ClassBound, Complexity
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.training_length import model_bracket

# The bracket needs the rest of the time.
_LEARNING_SHARE = 1 / 6


def bound(
    source: Source,
    *,
    fragment: Fragment | None = None,
    size: int | None = None,
    precision: int | None = None,
    depth: int | None = None,
    teach: bool = False,
    out: StrPath | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Bound:
    """The least length N such that every rival disagrees with `source` on a word of length at most N.

    Rivals are the programs of a class that are not equivalent to it, by default those of its own fragment and
    size. A model's rivals are the models of its shape, unless an option names a class of programs.
    `teach` also picks a small labelled set that rules out every rival. The impostor is written to `out`.
    """
    budget = Budget(timeout, memory)
    (language,), tokens = load_together(source, alphabet=alphabet)
    if isinstance(language, Transformer) and (fragment, size, precision, depth) == (None,) * 4:
        if teach:
            raise InputError("a teaching set is for a class of programs: name one with --fragment and --size")
        return Bound.of_model(language, model_bracket(language, tokens, budget), tokens).saved(out)
    try:
        target, note = _target(language, tokens, fragment, budget)
    except OutOfBudget as stop:
        return Bound(
            0, None, reason=str(stop), no_formula="the input did not become a program", alphabet=tokens
        )
    program_class = _class_of(target, fragment, size, precision, depth)
    named = with_named_stand_in(tokens)
    target = Program(target.output, alphabet=named, lines=target.lines)
    search = TrainingLength(target, program_class, named, budget, progress)
    search.guess()
    if teach or search.record.lower != search.bracket.upper:
        search.enumerate()
    result = replace(Bound.of(search.bracket, tokens), note=note).saved(out)
    if teach and search.bracket.is_enumerated:
        try:
            return replace(result, teaching_set=tuple(teaching_set(search)))
        except OutOfBudget as stop:
            return replace(result, reason=str(stop))
    return result


def class_bound(
    source: Source | None = None,
    *,
    fragment: Fragment | None = None,
    size: int | None = None,
    precision: int | None = None,
    depth: int | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> ClassBound:
    """The length complexity of a class: how late two of its programs can first disagree.

    The class is that of `bound(source)`. Without one it needs a size, and is `plus` over a, b by default.
    """
    budget = Budget(timeout, memory)
    tokens: Tokens
    if source is not None:
        (language,), tokens = load_together(source, alphabet=alphabet)
        program_class = _class_of(
            _target(language, tokens, fragment, budget)[0], fragment, size, precision, depth
        )
        tokens = with_named_stand_in(tokens)
    elif size is None:
        raise InputError("a class needs a size: give --size, or an input to take it from")
    else:
        tokens = declared("ab" if alphabet is None else alphabet)
        program_class = ProgramClass(fragment or "plus", size, precision, depth)
    symmetric, one_sided = map(Complexity.of, length_complexity(program_class, tokens, budget, progress))
    return ClassBound(symmetric, one_sided, program_class, tokens)


def _target(
    language: Language, tokens: Tokens, fragment: Fragment | None, budget: Budget
) -> tuple[Program, str | None]:
    """No construction uses `ago` and `period`, so an automaton that needs them is learned, with a note."""
    try:
        return program_of(language, tokens, budget), None
    except UnsupportedError as error:
        if not isinstance(language, Regular):
            raise
        if fragment != "extended":
            raise UnsupportedError(
                f"{error}\nhint: --fragment extended has the learner try ago and period"
            ) from None
    share = budget.share(budget.timeout * _LEARNING_SHARE)
    if (program := equivalent_program(language, tokens, ProgramClass("extended"), share)) is None:
        raise OutOfBudget(
            "no program with ago or period was found in time: if you know one, give it in place of the regex"
        )
    return program, f"The learner found the target a program, and proved it equivalent:  {program.output}"


def _class_of(
    target: Program, fragment: Fragment | None, size: int | None, precision: int | None, depth: int | None
) -> ProgramClass:
    size = target.measures.size if size is None else size
    if size is None:
        raise InputError("the program has too many conditionals to measure: give the class's --size")
    return ProgramClass(fragment or target.measures.fragment, size, precision, depth)
