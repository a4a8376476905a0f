"""Learning a program from labelled words or from a target, and making a program smaller."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget
from crasp.data.dataset import Dataset, Example
from crasp.data.reading import read_datasets
from crasp.errors import InputError, LimitError
from crasp.files import StrPath
from crasp.learning.classes import ProgramClass
from crasp.learning.learner.learning import Outcome, Settings, from_data, from_program, from_queries
from crasp.learning.learner.queries import Oracle
from crasp.learning.learner.sample import Sample
from crasp.learning.learner.spelling import readable, size_of
from crasp.logic.alphabet import Token, Tokens, declared, quote, quote_all
from crasp.logic.formula import Formula
from crasp.logic.measures import Fragment
from crasp.logic.program import Program
from crasp.logic.words import Word

MAX_LEARNED_TOKENS = 30_000_000

_Row: TypeAlias = tuple[Iterable[Token], bool | Sequence[bool]]
Data: TypeAlias = StrPath | Dataset | Iterable[StrPath] | Iterable[_Row] | Mapping[Any, bool]

_MOST_NAMED = 10


@dataclass(frozen=True)
class Learned:
    """A program that `fits` the data or is proved `equivalent`; a proof that the class has `none`; or `unknown`.

    No program of the class that has size `none_up_to` or less would do, and `minimal` is True when that
    settles it. With `unknown`, a `program` is only a guess. `wrong` names the rows that it gets wrong.
    """

    verdict: Literal["fits", "equivalent", "none", "unknown"]
    program: Program | None
    size: int | None
    minimal: bool
    none_up_to: int
    program_class: ProgramClass
    reason: str | None = None
    labels: int | None = None
    wrong: tuple[str, ...] = ()
    hint: str | None = None

    def to_json(self) -> dict[str, Any]:
        fields = {**vars(self), "program": self.program and str(self.program), "wrong": list(self.wrong)}
        return {**fields, "program_class": self.program_class.to_json()}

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
            bound = f": no program up to size {self.none_up_to} would do" if self.none_up_to else ""
            notes.append(f"Size {self.size}, perhaps not minimal{bound}.")
        elif self.verdict == "unknown" and self.none_up_to:
            notes.append(f"No program up to size {self.none_up_to} would do.")
        lines = "\n".join([*notes, *filter(None, [self.hint])]).splitlines()
        if self.program is None:
            return "\n".join(lines)
        return "".join(f"// {line}\n" for line in lines) + str(self.program)

    def _claim(self) -> str:
        if self.labels is None:
            return "Proved equivalent."
        return f"Fits all {f'but {len(self.wrong):,} of ' if self.wrong else ''}{self.labels:,} labels."


def learn(
    data: Data | None = None,
    *,
    target: Source | None = None,
    minimize: Source | None = None,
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
    progress: Callable[[str, float, float | None], None] | None = None,
) -> Learned:
    """The smallest program found that fits `data`, or that is equivalent to `target` or to `minimize`.

    `data` is a file, several files, or pairs of a word and its label (or a label for each position); a word
    is a sequence of tokens. Up to `errors` labels may be got wrong. A `target` is only asked for verdicts
    and counterexamples, while `minimize` is also read.

    The program is in `fragment`: by default any, and for `minimize` the program's own. It has at most `size`,
    `precision` and `depth`. With `prove`, the whole time limit may go into proving it minimal.
    """
    budget = Budget(timeout, memory)
    if sum(given is not None for given in (data, target, minimize)) != 1:
        raise InputError("learn takes exactly one of: data, a target, or an input to minimize")
    if not isinstance(errors, int) or errors < 0 or (errors and data is None):
        raise InputError("errors is a whole number, 0 or more, and is only for learning from data")
    settings = Settings(
        ProgramClass(fragment or "extended", size, precision, depth), budget, seed, prove, progress
    )
    if data is not None:
        return _fit(data, errors, alphabet, settings)
    (language,), tokens = load_together(minimize if target is None else target, alphabet=alphabet)  # type: ignore[arg-type]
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


def _fit(data: Data, errors: int, alphabet: Alphabet, settings: Settings) -> Learned:
    closed = None if alphabet is None else declared(alphabet)
    datasets = _datasets(data, closed)
    examples = [example for dataset in datasets for example in dataset.examples]
    places = [(dataset.origin, example.line) for dataset in datasets for example in dataset.examples]
    if sum(len(example.word) for example in examples) > MAX_LEARNED_TOKENS:
        raise LimitError(f"learning takes words up to the limit of {MAX_LEARNED_TOKENS:,} tokens in all")
    seen = {token for example in examples for token in example.word}
    tokens: Tokens = closed or (*sorted(seen - {None}), *seen & {None})  # type: ignore[type-var]
    if outside := seen.difference(tokens):
        raise InputError(f"{quote(outside.pop())} is outside the alphabet {quote_all(tokens)}")

    def named(row: int) -> str:
        return "{}:{}".format(*places[row]) if datasets[1:] else f"line {places[row][1]}"

    _require_consistent(examples, errors, named, ", ".join(dataset.origin for dataset in datasets))
    sample = Sample.of(examples, tokens)

    def wrong(formula: Formula) -> tuple[str, ...]:
        return tuple(
            map(named, sample.tape.gaps.searchsorted(sample.positions(sample.mistakes_of(formula))) - 1)
        )

    outcome = from_data(sample, errors, settings)
    learned = replace(_result(outcome, tokens, settings), labels=sample.labelled.bit_count())
    if learned.program is not None:
        learned = replace(learned, wrong=wrong(learned.program.output))
    if outcome.formula is None:
        return learned
    if (closest := outcome.closest) is not None:
        missed = len(wrong(closest))
        if missed > errors and size_of(closest) > 1 and 2 * size_of(closest) + missed < size_of(outcome.formula):
            hint = f"A program of size {size_of(closest)} gets only {missed:,} wrong: try --errors {missed}."
            learned = replace(learned, hint=hint)
    return replace(learned, verdict="fits")


def _datasets(data: Data, tokens: Tokens | None) -> list[Dataset]:
    if isinstance(data, Dataset):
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
    if all(isinstance(row, str | os.PathLike) for row in rows):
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


def _require_consistent(
    examples: list[Example], errors: int, named: Callable[[int], str], origin: str
) -> None:
    numbered = Dataset([example._replace(line=row) for row, example in enumerate(examples)])
    clashes = list({clash.word: clash for clash in numbered.contradictions()}.values())
    if len(clashes) > errors:
        lines = [
            f"{named(clash.accepted_line)} accepts {str(Word.of(clash.word))[:80]} and {named(clash.rejected_line)} rejects it"
            for clash in clashes[:_MOST_NAMED]
        ]
        raise InputError(
            "\n  ".join([f"{origin} contradicts itself:", *lines])
            + f"\nhint: any program gets at least {len(clashes):,} wrong, which --errors {len(clashes)} allows"
        )
