"""Learning a program from labelled words or from a target, and making a program smaller."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crasp.api.inputs import Alphabet, Source, load, load_all, load_language, load_tasks
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.data.dataset import JointData
from crasp.data.files.reading import Data, read_data
from crasp.enumeration.classes import ProgramClass
from crasp.errors import InputError, LimitError, needs_extra, whole_number
from crasp.files import StrPath
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.evidence.queries import Oracle, drawn_words
from crasp.learner.learning import LearningOptions, from_data, from_program, from_queries
from crasp.logic.alphabet import Tokens, declared
from crasp.logic.formula import TRUE
from crasp.logic.measures import Fragment
from crasp.logic.program import Program
from crasp.machine import narrowing
from crasp.machine.lowered_tasks import as_task, pick
from crasp.machine.reader import Language
from crasp.machine.task import Task, is_float_model
from crasp.results.learned import Learned, as_checked, as_fitted, as_learned

MAX_LEARNED_TOKENS = 30_000_000


def learn(
    data: Data | None = None,
    *,
    target: Source | None = None,
    minimize: Source | None = None,
    output: str | None = None,
    within: Source | None = None,
    max_length: int | None = None,
    labels: StrPath | Sequence[StrPath] | None = None,
    errors: int = 0,
    fragment: Fragment | None = None,
    size: int | None = None,
    precision: int | None = None,
    depth: int | None = None,
    prove: bool = False,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    seed: int = 0,
    progress: Progress | None = None,
) -> Learned:
    """The smallest program found that fits `data`, or that is equivalent to `target` or to `minimize`.

    `data` is a file, several files, a `Sample`, or words with their labels as pairs or a mapping. `labels`
    names a file for each file of words, which labels it line by line. Up to `errors` labels may be got
    wrong. A `target` is only asked for verdicts and counterexamples; `minimize` is read.

    Of a task or its data, `output` is learned, and the program may say anything outside the domain, or
    outside `within`. For a Hugging Face model the program `fits`, up to `max_length` if that is given, and
    the result says how far that is proved.

    The program is in `fragment`: by default any, and for `minimize` the program's own. It has at most `size`,
    `precision` and `depth`. With `prove`, the whole time limit may go into proving it minimal.
    """
    budget = Budget(timeout, memory)
    if sum(given is not None for given in (data, target, minimize)) != 1:
        raise InputError("learn takes exactly one of: data, a target, or an input to minimize")
    errors, seed = whole_number("errors", errors, least=0), whole_number("seed", seed, least=0)
    if data is None and (errors or labels is not None):
        raise InputError("errors and labels are only for learning from data")
    program_class = ProgramClass(fragment or "extended", size, precision, depth)
    options = LearningOptions(program_class, budget, seed, prove, progress)
    if data is not None:
        if within is not None or max_length is not None:
            raise InputError("within and max_length are not for learning from data")
        if output is not None and output.lower().endswith(".cr"):
            raise InputError("--output picks an output of the data; -o names a file")
        closed = None if alphabet is None else declared(alphabet)
        return _fit(JointData(read_data(data, labels, tokens=closed, output=output)), errors, closed, options)
    (loaded,) = load_all([minimize if target is None else target], output=output, whole_tasks=True)
    domain = None if within is None else _words_of(as_task(load(within)))
    if target is not None and is_float_model(loaded):
        return _fit_model(loaded, output, domain, alphabet, max_length, options)
    if max_length is not None:
        raise InputError("--max-length is for a Hugging Face model as --target: use --within '#true <= N'")
    (task, *_), tokens = load_tasks(loaded, *filter(None, [domain]), alphabet=alphabet)
    language, domain = _one_output(task, None if isinstance(loaded, Program) else output, domain)
    oracle = Oracle.of(language, tokens, domain)._replace(examples=drawn_words(task, tokens, seed))
    if target is not None:
        learned = as_learned(from_queries(oracle, tokens, options), tokens, program_class)
        return replace(learned, within=domain is not None)
    if fragment is None and isinstance(language, Program):
        program_class = replace(program_class, fragment=language.measures.fragment)
    outcome = from_program(language, oracle, tokens, replace(options, program_class=program_class))
    learned = replace(as_learned(outcome, tokens, program_class), within=domain is not None)
    if isinstance(language, Program) and learned.verdict == "equivalent" and language.measures.size:
        return replace(learned, hint=f"The input has size {language.measures.size}.")
    return learned


def _words_of(task: Task) -> Language:
    return task.language or task.domain()


def _one_output(task: Task, name: str | None, within: Language | None) -> tuple[Language, Language | None]:
    """The language to learn, and the words on which that counts, unless they are all."""
    if name is None and len(task.names) == 1:
        name = task.names[0]
    if name not in task.names:
        return load_language(task if name is None else pick(task, name)), within
    language = task.output(name)
    if task.program:
        language = Program(task.program.outputs[name], alphabet=task.alphabet)
    if task.language or (task.program and task.program.domain is TRUE):
        return language, within
    return language, (task if within is None else narrowing.within(task, within)).domain()


def _fit_model(
    model: Any,
    output: str | None,
    domain: Language | None,
    alphabet: Alphabet,
    max_length: int | None,
    options: LearningOptions,
) -> Learned:
    with needs_extra("hf"):
        from crasp.learner.from_model import ModelOutput, from_model
    max_length = None if max_length is None else whole_number("max_length", max_length, least=1)
    tokens = model.tokens_with(*filter(None, [domain]), alphabet=alphabet)
    outcome, finding = from_model(ModelOutput(model, tokens, output, domain), max_length, options)
    learned = replace(as_learned(outcome, tokens, options.program_class), within=domain is not None)
    return as_checked(learned, finding, max_length)


def _fit(data: JointData, errors: int, closed: Tokens | None, options: LearningOptions) -> Learned:
    if sum(len(row.word) for row in data.rows) > MAX_LEARNED_TOKENS:
        raise LimitError(f"learning takes words up to the limit of {MAX_LEARNED_TOKENS:,} tokens in all")
    data.require_consistent(errors)
    examples = LabelledTape.of(data.rows, closed or data.tokens())
    if not examples.labelled:
        raise InputError("no position of the data is in the domain, so there are no labels to learn from")
    return as_fitted(from_data(examples, errors, options), examples, options.program_class, data.place)
