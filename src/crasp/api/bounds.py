"""How long training strings must be: for one target, or for a whole class."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.bounds.complexity import length_complexity
from crasp.bounds.stand_in import with_named_stand_in
from crasp.bounds.training_length import TrainingLength
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, OutOfBudget, Progress
from crasp.enumeration.classes import ProgramClass
from crasp.errors import InputError
from crasp.files import StrPath
from crasp.logic.alphabet import Tokens, declared
from crasp.logic.measures import Fragment
from crasp.logic.program import Program
from crasp.machine.reader import Language, program_of
from crasp.results.bounds import Bound, ClassBound, Complexity, DataBound
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.training_length import model_bracket

if TYPE_CHECKING:
    from crasp.data.files.reading import Data


@overload
def bound(source: Source, *, data: None = None, **options: Any) -> Bound: ...
@overload
def bound(source: Source, *, data: "Data", **options: Any) -> DataBound: ...
def bound(  # type: ignore[misc]
    source: Source,
    *,
    fragment: Fragment | None = None,
    size: int | None = None,
    precision: int | None = None,
    depth: int | None = None,
    data: "Data | None" = None,
    labels: StrPath | None = None,
    teach: bool = False,
    out: StrPath | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Bound | DataBound:
    """The least length N such that every rival disagrees with `source` on a word of length at most N.

    Rivals are the programs of a class that are not equivalent to it, by default those of its own size and
    fragment, or `plus` for a `tl` program. A model's rivals are the models of its shape, unless an option
    names a class of programs. Where the class is too large to go through, the learner proposes impostors.

    `teach` also picks a small labelled set that rules out every rival. With `data` (and `labels`, as for
    `learn`) the question is instead whether that training set does. The impostor is written to `out`.
    """
    budget = Budget(timeout, memory)
    if (teach and data is not None) or (labels is not None and data is None):
        raise InputError("a teaching set does not go with data" if teach else "labels go with data")
    (language,), tokens = load_together(source, alphabet=alphabet)
    limits = fragment, size, precision, depth
    if isinstance(language, Transformer) and limits == (None,) * 4:
        if teach or data is not None:
            raise InputError("words rule out the programs of a class: name one with --fragment and --size")
        return Bound.of_model(language, model_bracket(language, tokens, budget), tokens).saved(out)
    if data is not None:
        answer = _of_data(language, tokens, limits, data, labels, budget, progress)
        if out is not None:
            answer.save_impostor(out)
        return answer
    try:
        target = program_of(language, tokens, budget)
    except OutOfBudget as stop:
        return Bound(
            0, None, reason=str(stop), no_formula="the input did not become a program", alphabet=tokens
        )
    named = with_named_stand_in(tokens)
    target = Program(target.output, alphabet=named, lines=target.lines)
    search = TrainingLength(target, _class_of(target, *limits), named, budget, progress)
    search.run(for_teaching=teach)
    result = Bound.of(search, tokens).saved(out)
    try:
        return replace(result, teaching_set=search.teaching_set()) if teach else result
    except OutOfBudget as stop:
        return replace(result, reason=str(stop))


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
        program_class = _class_of(program_of(language, tokens, budget), fragment, size, precision, depth)
        tokens = with_named_stand_in(tokens)
    elif size is None:
        raise InputError("a class needs a size: give --size, or an input to take it from")
    else:
        tokens = declared("ab" if alphabet is None else alphabet)
        program_class = ProgramClass(fragment or "plus", size, precision, depth)
    symmetric, one_sided = map(Complexity.of, length_complexity(program_class, tokens, budget, progress))
    return ClassBound(symmetric, one_sided, program_class, tokens)


def _of_data(
    language: Language,
    tokens: Tokens,
    limits: tuple[Any, ...],
    data: "Data",
    labels: StrPath | None,
    budget: Budget,
    progress: Progress | None,
) -> DataBound:
    from crasp.bounds.training_set import FittingRivals, tokens_with
    from crasp.data.dataset import JointData
    from crasp.data.files.reading import read_data

    rows = JointData(read_data(data, labels, tokens=tokens, need_labels=False))
    tokens = tokens_with(rows, tokens)
    try:
        target = program_of(language, tokens, budget)
    except OutOfBudget as stop:
        return DataBound(None, alphabet=tokens, rows=len(rows.rows), reason=str(stop))
    search = FittingRivals(target.output, _class_of(target, *limits), with_named_stand_in(tokens), rows)
    search.run(budget, progress)
    return DataBound.of(search, tokens)


def _class_of(
    target: Program, fragment: Fragment | None, size: int | None, precision: int | None, depth: int | None
) -> ProgramClass:
    size = target.measures.size if size is None else size
    if size is None:
        raise InputError("the program has too many conditionals to measure: give the class's --size")
    # `plus` is the smallest fragment that matches transformers, so by default rivals may count.
    own = target.measures.fragment
    return ProgramClass(fragment or ("plus" if own == "tl" else own), size, precision, depth)
