"""How long training strings must be: for one target, or for a whole class."""

import os
from dataclasses import replace
from typing import Any

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.automata.regular import Regular
from crasp.bounds.complexity import length_complexity
from crasp.bounds.teaching import teaching_set
from crasp.bounds.training_length import Bracket, TrainingLength
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.errors import InputError, UnsupportedError
from crasp.files import StrPath
from crasp.learner.learning import Settings, from_queries
from crasp.learner.presenting import readable
from crasp.learner.queries import Oracle
from crasp.logic.alphabet import Tokens, declared
from crasp.logic.measures import Fragment
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine.evaluate import accepts
from crasp.machine.lowering import lower
from crasp.machine.reader import Language, program_of
from crasp.results.bounds import Bound, ClassBound, Complexity
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.training_length import model_bracket

_LEARNING_SHARE = 1 / 6
_UNDECIDABLE_MODELS = (
    "from two layers on, equivalence of log models is undecidable, so no formula bounds them"
)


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
        return _saved(_model_bound(language, tokens, budget), out)
    try:
        target = _target(language, tokens, fragment, budget)
    except OutOfBudget as stop:
        return Bound(
            0, None, reason=str(stop), no_formula="the input did not become a program", alphabet=tokens
        )
    program_class = _class_of(target, fragment, size, precision, depth)
    named = _with_named_stand_in(tokens)
    target = Program(target.output, alphabet=named, lines=target.lines)
    search = TrainingLength(target, program_class, named, budget, progress)
    search.guess()
    if teach or search.record.lower != search.bracket.upper:
        search.enumerate()
    pair, verdicts = search.record.pair, search.record.verdicts
    result = Bound(
        **_ends(search.bracket),
        impostor=pair and pair[1],
        target_accepts=verdicts[0] if pair else None,
        program_class=program_class,
        alphabet=tokens,
    )
    result = _saved(result if named == tokens else _reopened(result, named[-1]), out)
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
            _target(language, tokens, fragment, budget), fragment, size, precision, depth
        )
        tokens = _with_named_stand_in(tokens)
    elif size is None:
        raise InputError("a class needs a size: give --size, or an input to take it from")
    else:
        tokens = declared("ab" if alphabet is None else alphabet)
        program_class = ProgramClass(fragment or "plus", size, precision, depth)
    symmetric, one_sided = map(_complexity, length_complexity(program_class, tokens, budget, progress))
    return ClassBound(symmetric, one_sided, program_class, tokens)


def _target(language: Language, tokens: Tokens, fragment: Fragment | None, budget: Budget) -> Program:
    """No construction uses `ago` and `period`, so an automaton that needs them goes to the learner."""
    try:
        return program_of(language, tokens, budget)
    except UnsupportedError as error:
        if not isinstance(language, Regular):
            raise
        if fragment != "extended":
            raise UnsupportedError(f"{error}\nhint: --fragment extended tries ago and period") from None
    settings = Settings(ProgramClass("extended"), budget.share(budget.timeout * _LEARNING_SHARE))
    formula = from_queries(Oracle.of(language, tokens), tokens, settings).formula
    if formula is None:
        raise OutOfBudget(
            "no program with ago or period was found in time: if you know one, give it in place of the regex"
        )
    return readable(formula, tokens)


def _with_named_stand_in(tokens: Tokens) -> tuple[str, ...]:
    """The stand-in is one more token to a rival, which needs a name to mention it."""
    name = "other"
    while name in tokens:
        name += "_"
    return tuple(name if token is None else token for token in tokens)


def _reopened(result: Bound, stand_in: str) -> Bound:
    """The result over the open alphabet again, unless its impostor mentions the stand-in."""
    if not isinstance(result.impostor, Program) or result.witness is None:
        return result
    impostor = Program(result.impostor.output, lines=result.impostor.lines)
    if stand_in in impostor.mentioned:
        return result
    runs = ((tuple(None if t == stand_in else t for t in block), n) for block, n in result.witness.runs)
    return replace(result, impostor=impostor, witness=Word.from_runs(runs))


def _class_of(
    target: Program, fragment: Fragment | None, size: int | None, precision: int | None, depth: int | None
) -> ProgramClass:
    size = target.measures.size if size is None else size
    if size is None:
        raise InputError("the program has too many conditionals to measure: give the class's --size")
    return ProgramClass(fragment or target.measures.fragment, size, precision, depth)


def _ends(bracket: Bracket) -> dict[str, Any]:
    ends = {name: getattr(bracket, name) for name in ("upper", "covered", "reason", "no_formula")}
    return ends | {"lower": bracket.record.lower, "witness": bracket.record.witness}


def _complexity(bracket: Bracket) -> Complexity:
    return Complexity(**_ends(bracket), pair=bracket.record.accepting_first)


def _saved(result: Bound, out: StrPath | None) -> Bound:
    if out is None or result.impostor is None:
        return result
    result.save_impostor(out)
    return replace(result, impostor_file=os.fspath(out))


def _model_bound(model: Transformer, tokens: Tokens, budget: Budget) -> Bound:
    bracket = model_bracket(model, tokens, budget)
    no_log_formula = _UNDECIDABLE_MODELS if len(model.layers) > 1 else "no formula is known for log models"
    return Bound(
        bracket.lower,
        bracket.upper,
        bracket.witness,
        no_formula=no_log_formula if model.kind == "log" else "it is finite, but too long to print",
        impostor=bracket.impostor,
        target_accepts=accepts(lower(model, tokens), bracket.witness) if bracket.witness else None,
        alphabet=tokens,
    )
