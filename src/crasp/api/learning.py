"""Learning a program from labelled words or from a target, and making a program smaller."""

from dataclasses import replace
from typing import Any

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.data.files.conflicts import Pool
from crasp.data.files.reading import Data, read_data
from crasp.enumeration.classes import ProgramClass
from crasp.errors import InputError, LimitError, whole_number
from crasp.files import StrPath
from crasp.learner.learning import Outcome, Settings, from_data, from_program, from_queries
from crasp.learner.presenting import readable
from crasp.learner.queries import Oracle
from crasp.learner.sample import Sample
from crasp.learner.spelling import size_of
from crasp.logic.alphabet import Tokens, declared
from crasp.logic.formula import Formula
from crasp.logic.measures import Fragment
from crasp.logic.program import Program
from crasp.results.learned import Learned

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
    settings = Settings(
        ProgramClass(fragment or "extended", size, precision, depth), budget, seed, prove, progress
    )
    if data is not None:
        closed = None if alphabet is None else declared(alphabet)
        return _fit(Pool(read_data(data, labels, tokens=closed)), errors, closed, settings)
    (language,), tokens = load_together(minimize if target is None else target, alphabet=alphabet)
    if target is not None:
        return _result(from_queries(Oracle.of(language, tokens), tokens, settings), tokens, settings)
    if fragment is None and isinstance(language, Program):
        own = replace(settings.program_class, fragment=language.measures.fragment)
        settings = replace(settings, program_class=own)
    learned = _result(from_program(language, tokens, settings), tokens, settings)
    if isinstance(language, Program) and learned.verdict == "equivalent" and language.measures.size:
        return replace(learned, hint=f"The input has size {language.measures.size}.")
    return learned


def _result(outcome: Outcome, tokens: Tokens, settings: Settings) -> Learned:
    formula = outcome.formula
    verdict: Any = "equivalent" if formula is not None else "none" if outcome.is_impossible else "unknown"
    if verdict == "unknown":
        formula = outcome.closest
    program = None if formula is None else readable(formula, tokens)
    size = None if program is None else program.measures.size
    minimal = verdict == "equivalent" and size == outcome.covered + 1
    return Learned(verdict, program, size, minimal, outcome.covered, settings.program_class, outcome.reason)


def _fit(pool: Pool, errors: int, closed: Tokens | None, settings: Settings) -> Learned:
    if sum(len(example.word) for example in pool.examples) > MAX_LEARNED_TOKENS:
        raise LimitError(f"learning takes words up to the limit of {MAX_LEARNED_TOKENS:,} tokens in all")
    pool.require_consistent(errors)
    tokens = closed or pool.tokens()
    sample = Sample.of(pool.examples, tokens)
    outcome = from_data(sample, errors, settings)
    learned = replace(_result(outcome, tokens, settings), labels=sample.labelled.bit_count())
    if learned.program is not None:
        wrong = sample.positions(sample.mistakes_of(learned.program.output))
        rows = sample.tape.gaps.searchsorted(wrong) - 1
        lines = tuple(dict.fromkeys(map(pool.place, rows)))
        learned = replace(learned, mistakes=len(wrong), wrong=lines)
    if outcome.formula is None:
        return learned
    return replace(
        learned, verdict="fits", hint=_noise_hint(outcome.formula, outcome.closest, sample, errors)
    )


def _noise_hint(formula: Formula, closest: Formula | None, sample: Sample, errors: int) -> str | None:
    """Where most of a program's size goes into a few labels, those labels are probably wrong."""
    if closest is None:
        return None
    missed, size = sample.mistakes_of(closest).bit_count(), size_of(closest)
    if errors < missed < sample.labelled.bit_count() / 4 and 2 * (size + missed) < size_of(formula):
        return f"A program of size {size} gets only {missed:,} wrong: try --errors {missed}."
    return None
