"""Learning a program from labelled words or from a target, and making a program smaller."""

from dataclasses import replace

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.data.dataset import JointData
from crasp.data.files.reading import Data, read_data
from crasp.enumeration.classes import ProgramClass
from crasp.errors import InputError, LimitError, whole_number
from crasp.files import StrPath
from crasp.learner.evidence.labelled_tape import LabelledTape
from crasp.learner.evidence.queries import Oracle
from crasp.learner.learning import LearningOptions, from_data, from_program, from_queries
from crasp.logic.alphabet import Tokens, declared
from crasp.logic.measures import Fragment
from crasp.logic.program import Program
from crasp.results.learned import Learned, as_fitted, as_learned

MAX_LEARNED_TOKENS = 30_000_000


def learn(
    data: Data | None = None,
    *,
    target: Source | None = None,
    minimize: Source | None = None,
    labels: StrPath | None = None,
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
    names the file that labels a file of words line by line. Up to `errors` labels may be got wrong. A
    `target` is only asked for verdicts and counterexamples; `minimize` is read.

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
        closed = None if alphabet is None else declared(alphabet)
        return _fit(JointData(read_data(data, labels, tokens=closed)), errors, closed, options)
    (language,), tokens = load_together(minimize if target is None else target, alphabet=alphabet)
    if target is not None:
        return as_learned(from_queries(Oracle.of(language, tokens), tokens, options), tokens, program_class)
    if fragment is None and isinstance(language, Program):
        program_class = replace(program_class, fragment=language.measures.fragment)
    outcome = from_program(language, tokens, replace(options, program_class=program_class))
    learned = as_learned(outcome, tokens, program_class)
    if isinstance(language, Program) and learned.verdict == "equivalent" and language.measures.size:
        return replace(learned, hint=f"The input has size {language.measures.size}.")
    return learned


def _fit(data: JointData, errors: int, closed: Tokens | None, options: LearningOptions) -> Learned:
    if sum(len(row.word) for row in data.rows) > MAX_LEARNED_TOKENS:
        raise LimitError(f"learning takes words up to the limit of {MAX_LEARNED_TOKENS:,} tokens in all")
    data.require_consistent(errors)
    examples = LabelledTape.of(data.rows, closed or data.tokens())
    return as_fitted(from_data(examples, errors, options), examples, options.program_class, data.place)
