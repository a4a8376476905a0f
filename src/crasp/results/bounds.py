"""What `bound` and `class_bound` answer, and how it is said in plain words."""

import os
import textwrap
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from crasp.bounds.bracket import Bracket
from crasp.bounds.rivals import Rivals
from crasp.bounds.stand_in import reopened
from crasp.bounds.training_length import SizeBracket, TrainingLength
from crasp.enumeration.classes import ProgramClass
from crasp.errors import InputError, needs_extra
from crasp.files import StrPath, unfinished_path, write_text
from crasp.logic.alphabet import Tokens, quote_all
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine.evaluate import accepts
from crasp.machine.lowering import lower
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.training_length import ModelBracket

if TYPE_CHECKING:
    from crasp.bounds.training_set import FittingRivals

_WIDTH = 100
_LONGEST_SHOWN_NUMBER = 40


@dataclass(frozen=True)
class _Ends:
    """`lower` is attained on `witness`. `upper` is proved, or None, and then `no_formula` says why.

    Every program up to size `covered` was checked, and `reason` says why the larger ones were not.
    """

    lower: int
    upper: int | None
    witness: Word | None = None
    covered: int = 0
    reason: str | None = field(default=None, repr=False)
    no_formula: str | None = field(default=None, repr=False)

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    def to_json(self) -> dict[str, Any]:
        return {
            "lower": self.lower,
            "upper": self.upper,
            "exact": self.exact,
            "witness": self.witness and self.witness.to_json(),
            "covered": self.covered,
            "reason": None if self.exact else self.reason,
            "no_formula": self.no_formula if self.upper is None else None,
        }

    def _range(self) -> str:
        return _range(self.lower, self.upper)

    def _coverage(self, rivals: str) -> str:
        checked = f"All {rivals} up to size {self.covered} were checked, and none does better"
        if self.exact or not self.reason:
            return ""
        return f"{checked}; {self.reason}." if self.covered else f"The bracket is open: {self.reason}."


@dataclass(frozen=True)
class Bound(_Ends):
    """The training length of a target. `impostor` agrees with it on every word shorter than `witness`.

    `program_class` is None for a model, whose rivals are the models of its shape. `by_size` has the bracket
    for each size from `least_size`, the least found for the target's language, up to the class's.
    `teaching_set` holds labelled words that rule out every rival, where one was asked for and is known.
    """

    impostor: Program | Transformer | None = None
    target_accepts: bool | None = field(default=None, repr=False)
    program_class: ProgramClass | None = field(default=None, repr=False)
    alphabet: Tokens = field(default=(), repr=False)
    impostor_file: str | None = field(default=None, repr=False)
    teaching_set: tuple[tuple[Tokens, bool], ...] | None = field(default=None, repr=False)
    found_by: str | None = field(default=None, repr=False)
    by_size: tuple[SizeBracket, ...] = field(default=(), repr=False)
    least_size: int | None = field(default=None, repr=False)
    least_size_proved: bool = field(default=False, repr=False)
    is_cut_short: bool = field(default=False, repr=False)

    @classmethod
    def of(cls, search: TrainingLength, tokens: Tokens) -> "Bound":
        return cls(
            **_ends(search.bracket) | _impostor(search.rivals, tokens),
            program_class=search.rivals.program_class,
            alphabet=tokens,
            by_size=search.by_size(),
            least_size=search.least_size,
            least_size_proved=search.is_least_proved,
            is_cut_short=search.bracket.is_cut_short,
        )

    @classmethod
    def of_model(cls, model: Transformer, bracket: ModelBracket, tokens: Tokens) -> "Bound":
        why = "no formula is known for log models"
        if model.kind != "log":
            why = "it is finite, but too long to print"
        elif len(model.layers) > 1:
            why = "from two layers on, equivalence of log models is undecidable, so no formula bounds them"
        verdict = accepts(lower(model, tokens), bracket.witness) if bracket.witness else None
        return cls(**vars(bracket), no_formula=why, target_accepts=verdict, alphabet=tokens)

    def saved(self, out: StrPath | None) -> "Bound":
        """This result, with its impostor written to `out`, or beside it if the search was cut short."""
        if out is None or self.impostor is None:
            return self
        out = unfinished_path(out) if self.is_cut_short else out
        self.save_impostor(out)
        return replace(self, impostor_file=os.fspath(out))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "impostor": str(self.impostor) if isinstance(self.impostor, Program) else self.impostor_file,
            "target_accepts": self.target_accepts,
            "class": self.program_class and self.program_class.to_json(),
            "alphabet": list(self.alphabet),
            "teaching_words": None if self.teaching_set is None else len(self.teaching_set),
            "found_by": self.found_by,
            "by_size": [
                row._asdict() | {"impostor": row.impostor and str(row.impostor)} for row in self.by_size
            ],
            "least_size": self.least_size,
            "least_size_proved": self.least_size_proved,
        }

    def save_impostor(self, path: StrPath) -> None:
        """Writes the impostor, if there is one, as `.cr` text or as a model file."""
        if isinstance(self.impostor, Program):
            write_text(path, str(self.impostor))
        elif self.impostor:
            self.impostor.save(path)

    def plot(self, path: StrPath) -> None:
        """Draws `by_size`, or the class's bracket alone if that is empty. It needs the `plot` extra."""
        with needs_extra("plot"):
            from crasp.bounds.plot import plot_by_size

        if self.program_class is None or self.program_class.size is None:
            raise InputError("a plot is by the size of programs, so it needs a class of them")
        rows = self.by_size or [SizeBracket(self.program_class.size, self.lower, self.upper, None)]
        plot_by_size(rows, f"Among {replace(self.program_class, size=None)}", path)

    def __str__(self) -> str:
        rivals = self.program_class or "inputs of the same kind and shape"
        parts = [f"training length: {self._range()}\namong {rivals}, over {quote_all(self.alphabet)}"]
        if self.witness and self.impostor:
            agrees = f"agrees with the target on every word of length up to {_number(self.lower - 1)}"
            opening = (
                f"Shorter words are not enough. {_this_impostor(self.found_by)} {agrees}:"
                if self.lower > 1
                else "This impostor is wrong at once:"
            )
            shown = (
                self.impostor
                if isinstance(self.impostor, Program)
                else self.impostor_file or repr(self.impostor)
            )
            ours, theirs = ("accepts", "rejects") if self.target_accepts else ("rejects", "accepts")
            parts += [
                _wrap(opening),
                _indent(shown),
                _wrap(
                    f"The target {ours} this word of length {_number(self.lower)}, "
                    f"and the impostor {theirs} it:"
                ),
                _indent(self.witness),
            ]
            parts += _stand_in_notes(self.impostor, self.witness, self.alphabet)
        parts.append(_wrap(f"{self._guarantee()} {self._coverage('programs')}"))
        parts += self._sizes()
        if self.teaching_set is not None:
            longest = max((len(word) for word, _ in self.teaching_set), default=0)
            parts.append(
                f"Teaching set: {len(self.teaching_set):,} labelled words, of length up to {longest:,}, "
                "rule out every rival."
            )
        return "\n\n".join(parts)

    def _sizes(self) -> list[str]:
        """The table by size, unless it would only repeat an exact answer at the least size."""
        if not self.by_size or (self.least_size_proved and not self.by_size[1:]):
            return []
        status = "proved least" if self.least_size_proved else "not proved least"
        least = f"The smallest program found for the language has size {self.least_size} ({status})."
        if not self.by_size[1:]:
            return [least]
        rows = [f"{row.size:>4}  {_range(row.lower, row.upper)}" for row in self.by_size]
        advice = "The first row is what a learner that prefers small programs needs."
        return [_wrap(f"{least} {advice}"), _indent("\n".join(["size  training length", *rows]))]

    def _guarantee(self) -> str:
        member = "program of the class" if self.program_class else "model of this shape"
        if self.upper is None:
            return f"There is no upper end: {self.no_formula}."
        if self.upper == 0:
            return f"No data is needed: every {member} is equivalent to the target."
        return (
            f"Words up to length {_number(self.upper)} are enough: any {member} that fits them all "
            "is right at every length."
        )


@dataclass(frozen=True)
class DataBound:
    """Whether a training set is `enough` to rule out every rival: None if that stayed open, for `reason`.

    If it is not, `impostor` fits it, and `witness` is the word to add: a shortest such word if `shortest`.
    `unlabelled_rows` of the `rows` had no verdicts, and took the target's on every prefix.
    """

    enough: bool | None
    program_class: ProgramClass | None = field(default=None, repr=False)
    alphabet: Tokens = field(default=(), repr=False)
    rows: int = 0
    unlabelled_rows: int = field(default=0, repr=False)
    covered: int = 0
    reason: str | None = field(default=None, repr=False)
    impostor: Program | None = None
    witness: Word | None = None
    shortest: bool = field(default=False, repr=False)
    target_accepts: bool | None = field(default=None, repr=False)
    found_by: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, search: "FittingRivals", tokens: Tokens) -> "DataBound":
        known = search.program_class, tokens, search.rows, search.unlabelled_rows, search.covered
        if search.is_refuted:
            return cls(False, *known, shortest=search.is_shortest, **_impostor(search, tokens))
        return cls(None if search.reason else True, *known, search.reason)

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "program_class"}
        return fields | {
            "impostor": self.impostor and str(self.impostor),
            "witness": self.witness and self.witness.to_json(),
            "class": self.program_class and self.program_class.to_json(),
            "alphabet": list(self.alphabet),
        }

    def save_impostor(self, path: StrPath) -> None:
        """Writes the impostor, if there is one, as `.cr` text."""
        if self.impostor:
            write_text(path, str(self.impostor))

    def __str__(self) -> str:
        verdict = {True: "enough", False: "not enough", None: "not known to be enough"}[self.enough]
        rivals = self.program_class or "programs"
        parts = [f"training set: {verdict}\namong {rivals}, over {quote_all(self.alphabet)}"]
        if self.unlabelled_rows:
            parts.append(
                f"The target labelled every prefix of {self.unlabelled_rows:,} rows without a verdict."
            )
        if self.impostor and self.witness:
            ours, theirs = ("accepts", "rejects") if self.target_accepts else ("rejects", "accepts")
            parts += [
                f"{_this_impostor(self.found_by)} fits all {self.rows:,} rows:",
                _indent(self.impostor),
                _wrap(
                    f"Add this word of length {_number(self.witness.length)}. "
                    f"The target {ours} it, and the impostor {theirs} it:"
                ),
                _indent(self.witness),
                *_stand_in_notes(self.impostor, self.witness, self.alphabet),
            ]
        elif self.enough:
            parts.append(
                f"Any program of the class that fits all {self.rows:,} rows is right at every length."
            )
        else:
            parts.append(
                _wrap(f"No impostor was found, and none has size {self.covered} or less; {self.reason}.")
            )
        return "\n\n".join(parts)


@dataclass(frozen=True)
class Complexity(_Ends):
    """How late two programs of a class can first disagree. The first of `pair` accepts `witness`."""

    pair: tuple[Program, Program] | None = None

    @classmethod
    def of(cls, bracket: Bracket) -> "Complexity":
        return cls(**_ends(bracket), pair=bracket.record.accepting_first)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"pair": self.pair and list(map(str, self.pair))}

    def __str__(self) -> str:
        lines = [self._range()]
        if self.pair:
            first, second = (str(program.output).replace("\n", "\n" + " " * 15) for program in self.pair)
            lines += [f"  word         {self.witness}", f"  accepted by  {first}", f"  rejected by  {second}"]
        no_upper = f"There is no upper end: {self.no_formula}. " if self.upper is None else ""
        return "\n".join([*lines, _indent(_wrap(no_upper + self._coverage("pairs")), 2)]).rstrip()


@dataclass(frozen=True)
class ClassBound:
    """`one_sided` counts only words that the first of a pair accepts, as Definition 2.5 displays it."""

    symmetric: Complexity
    one_sided: Complexity
    program_class: ProgramClass
    alphabet: Tokens

    def to_json(self) -> dict[str, Any]:
        described = {"class": self.program_class.to_json(), "alphabet": list(self.alphabet)}
        return self.symmetric.to_json() | {"one_sided": self.one_sided.to_json()} | described

    def __str__(self) -> str:
        return (
            f"length complexity of {self.program_class}, over {quote_all(self.alphabet)}\n\n"
            f"Two programs that differ do so by length: {self.symmetric}\n\n"
            f"One-sided, a word that only the first accepts comes by length: {self.one_sided}"
        )


def _impostor(rivals: Rivals, tokens: Tokens) -> dict[str, Any]:
    if not (rivals.pair and rivals.witness):
        return {}
    impostor, witness = reopened(rivals.pair[1], rivals.witness, tokens)
    return {
        "impostor": impostor,
        "witness": witness,
        "target_accepts": rivals.verdicts[0],
        "found_by": rivals.found_by,
    }


def _this_impostor(found_by: str | None) -> str:
    return "This impostor, which the learner found," if found_by == "learner" else "This impostor"


def _stand_in_notes(impostor: Program | Transformer, witness: Word, tokens: Tokens) -> list[str]:
    if witness.needs_stand_in:
        return ["<other> is any token that the target does not mention; --alphabet rules those out."]
    if isinstance(impostor, Program) and impostor.alphabet and None in tokens:
        return [f"{quote_all(impostor.alphabet[-1:])} stands for any token that the target does not mention."]
    return []


def _range(lower: int, upper: int | None) -> str:
    if lower == upper:
        return f"exactly {_number(lower)}"
    return f"at least {_number(lower)}" + ("" if upper is None else f", at most {_number(upper)}")


def _ends(bracket: Bracket) -> dict[str, Any]:
    ends = {name: getattr(bracket, name) for name in ("upper", "covered", "reason", "no_formula")}
    return ends | {"lower": bracket.record.lower, "witness": bracket.record.witness}


def _number(value: int) -> str:
    digits = str(value)
    return f"{value:,}" if len(digits) <= _LONGEST_SHOWN_NUMBER else f"{digits[:6]}… ({len(digits):,} digits)"


def _wrap(text: str) -> str:
    return textwrap.fill(text.strip(), _WIDTH, break_on_hyphens=False, break_long_words=False)


def _indent(shown: object, columns: int = 4) -> str:
    return textwrap.indent(str(shown).rstrip("\n"), " " * columns)
