"""Learning a program from labelled words or from a target, and making a program smaller."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, TypeAlias, cast

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, Progress
from crasp.data.dataset import Dataset, Example
from crasp.data.reading import read_dataset, read_datasets
from crasp.errors import InputError, LimitError, whole_number
from crasp.files import StrPath
from crasp.learning.classes import ProgramClass
from crasp.learning.learner.learning import Outcome, Settings, from_data, from_program, from_queries
from crasp.learning.learner.presenting import readable
from crasp.learning.learner.queries import Oracle
from crasp.learning.learner.sample import Sample
from crasp.learning.learner.spelling import size_of
from crasp.logic.alphabet import Token, Tokens, declared, quote, quote_all
from crasp.logic.formula import Formula
from crasp.logic.measures import Fragment
from crasp.logic.program import Program

MAX_LEARNED_TOKENS = 30_000_000

_Row: TypeAlias = tuple[Iterable[Token], bool | Sequence[bool]]
Data: TypeAlias = StrPath | Dataset | Iterable[StrPath] | Iterable[_Row] | Mapping[Any, bool]

_MOST_NAMED = 10


@dataclass(frozen=True)
class Learned:
    """A program that `fits` or is proved `equivalent`; a proof that the class has `none`; or `unknown`.

    No program of the class that has size `covered` or less would do, and `minimal` is True when that
    settles it. With `unknown`, a `program` is only a guess. It gets `mistakes` of the `labels` wrong,
    in the rows that `wrong` names.
    """

    verdict: Literal["fits", "equivalent", "none", "unknown"]
    program: Program | None
    size: int | None
    minimal: bool
    covered: int
    program_class: ProgramClass
    reason: str | None = None
    labels: int | None = None
    mistakes: int = 0
    wrong: tuple[str, ...] = ()
    hint: str | None = None

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            **vars(self),
            "program": self.program and str(self.program),
            "wrong": list(self.wrong),
        }
        return {"class": fields.pop("program_class").to_json(), **fields}

    def __str__(self) -> str:
        """With a program, this is `.cr` text: the findings are comments."""
        notes = [f"{self.verdict}: {self.reason}"] if self.reason else [self._claim()]
        if self.wrong:
            more = f" and {len(self.wrong) - _MOST_NAMED:,} more" if self.wrong[_MOST_NAMED:] else ""
            notes.append(f"Wrong on {', '.join(self.wrong[:_MOST_NAMED])}{more}.")
        unlimited = replace(self.program_class, size=None)
        if self.minimal:
            notes.append(f"Size {self.size}: minimal among {unlimited}.")
        elif not self.reason:
            bound = f": no program up to size {self.covered} would do" if self.covered else ""
            notes.append(f"Size {self.size}, perhaps not minimal{bound}.")
        elif self.verdict == "unknown" and self.covered:
            notes.append(f"No program up to size {self.covered} would do.")
        lines = "\n".join([*notes, *filter(None, [self.hint])]).splitlines()
        if self.program is None:
            return "\n".join(lines)
        return "".join(f"// {line}\n" for line in lines) + str(self.program)

    def _claim(self) -> str:
        if self.labels is None:
            return "Proved equivalent."
        return f"Fits all {f'but {self.mistakes:,} of ' if self.mistakes else ''}{self.labels:,} labels."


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

    `data` is a file, several files, or pairs of a word and its label (or a label for each position); a word
    is a sequence of tokens. `labels` names the file that labels a file of words line by line. Up to `errors`
    labels may be got wrong. A `target` is only asked for verdicts and counterexamples; `minimize` is read.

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
        return _fit(_joined(_datasets(data, labels, closed)), errors, closed, settings)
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


def _fit(dataset: Dataset, errors: int, closed: Tokens | None, settings: Settings) -> Learned:
    if sum(len(example.word) for example in dataset.examples) > MAX_LEARNED_TOKENS:
        raise LimitError(f"learning takes words up to the limit of {MAX_LEARNED_TOKENS:,} tokens in all")
    seen = set(chain.from_iterable(example.word for example in dataset.examples))
    tokens: Tokens = closed or (*sorted(token for token in seen if token is not None), *seen & {None})
    if outside := seen.difference(tokens):
        raise InputError(f"{quote(outside.pop())} is outside the alphabet {quote_all(tokens)}")
    if (clashes := _unavoidable_mistakes(dataset)) > errors:
        try:
            dataset.require_consistent()
        except InputError as error:
            raise InputError(
                f"{error}\nhint: to learn all the same, give --errors {clashes} or more"
            ) from None
    examples = [*dataset.examples]
    examples += (Example(row.word, (not row.accepted,), row.line) for row in dataset.examples if row.is_split)
    sample = Sample.of(examples, tokens)
    outcome = from_data(sample, errors, settings)
    learned = replace(_result(outcome, tokens, settings), labels=sample.labelled.bit_count())
    if learned.program is not None:
        wrong = sample.positions(sample.mistakes_of(learned.program.output))
        rows = sample.tape.gaps.searchsorted(wrong) - 1
        lines = tuple(dict.fromkeys(f"line {examples[row].line}" for row in rows))
        learned = replace(learned, mistakes=len(wrong), wrong=lines)
    if outcome.formula is None:
        return learned
    return replace(
        learned, verdict="fits", hint=_noise_hint(outcome.formula, outcome.closest, sample, errors)
    )


def _unavoidable_mistakes(dataset: Dataset) -> int:
    """Every program gets at least so many labels wrong."""
    words = {clash.word for clash in dataset.contradictions()}
    votes = Counter((row.word, row.accepted) for row in dataset.examples if row.word in words)
    return sum(max(1, min(votes[word, True], votes[word, False])) for word in words)


def _noise_hint(formula: Formula, closest: Formula | None, sample: Sample, errors: int) -> str | None:
    """Where most of a program's size goes into a few labels, those labels are probably wrong."""
    if closest is None:
        return None
    missed, size = sample.mistakes_of(closest).bit_count(), size_of(closest)
    if errors < missed < sample.labelled.bit_count() / 4 and 2 * (size + missed) < size_of(formula):
        return f"A program of size {size} gets only {missed:,} wrong: try --errors {missed}."
    return None


def _joined(datasets: list[Dataset]) -> Dataset:
    """The rows of several files, whose line numbers then also say which file they are of."""
    if len(datasets) == 1:
        return datasets[0]
    examples = [
        example._replace(line=cast(int, f"{example.line} of {dataset.origin}"))
        for dataset in datasets
        for example in dataset.examples
    ]
    return Dataset(examples, "the data")


def _datasets(data: Data, labels: StrPath | None, tokens: Tokens | None) -> list[Dataset]:
    if isinstance(data, Dataset) and labels is None:
        return [data]
    if not isinstance(data, os.PathLike | Iterable):
        raise InputError(f"expected a file or pairs of a word and its label, not {data!r}")
    rows: list[Any] = (
        [data]
        if isinstance(data, str | os.PathLike)
        else list(data.items() if isinstance(data, Mapping) else data)
    )
    if not rows:
        raise InputError("there are no labelled words to learn from")
    are_files = all(isinstance(row, str | os.PathLike) for row in rows)
    if labels is not None:
        if not are_files or rows[1:]:
            raise InputError("a file of labels goes with exactly one file of words")
        return [read_dataset(rows[0], labels, tokens=tokens)]
    if are_files:
        return read_datasets(rows, tokens=tokens)
    return [Dataset([_example(row, number) for number, row in enumerate(rows, 1)])]


def _example(row: Any, number: int) -> Example:
    try:
        text, label = row
        word = tuple(text.split() if isinstance(text, str) and " " in text else text)
        labels = tuple(label) if isinstance(label, Iterable) else (label,)
        is_valid = set(labels) <= {0, 1} and all(isinstance(token, str | None) for token in set(word))
    except (TypeError, ValueError):
        is_valid = False
    if not (is_valid and word and len(labels) in (1, len(word))):
        raise InputError(
            f"row {number} is not a pair of a non-empty word and True or False (or one for each position)"
        )
    return Example(word, tuple(map(bool, labels)), number)
