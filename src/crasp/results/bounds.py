"""What `bound` and `class_bound` answer, and how it is said in plain words."""

import os
import textwrap
from dataclasses import dataclass, field, replace
from typing import Any

from crasp.bounds.stand_in import reopened
from crasp.bounds.training_length import Bracket
from crasp.enumeration.classes import ProgramClass
from crasp.files import StrPath, unfinished_path, write_text
from crasp.logic.alphabet import Tokens, quote_all
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine.evaluate import accepts
from crasp.machine.lowering import lower
from crasp.transformer.fixed.model import Transformer
from crasp.transformer.fixed.training_length import ModelBracket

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
        if self.exact:
            return f"exactly {_number(self.lower)}"
        return f"at least {_number(self.lower)}" + (
            "" if self.upper is None else f", at most {_number(self.upper)}"
        )

    def _coverage(self, rivals: str) -> str:
        checked = f"All {rivals} up to size {self.covered} were checked, and none does better"
        if self.exact or not self.reason:
            return ""
        return f"{checked}; {self.reason}." if self.covered else f"The bracket is open: {self.reason}."


@dataclass(frozen=True)
class Bound(_Ends):
    """The training length of a target. `impostor` agrees with it on every word shorter than `witness`.

    `program_class` is None for a model, whose rivals are the models of its shape. `teaching_set` holds
    labelled words that rule out every rival, where one was asked for and the enumeration finished.
    """

    impostor: Program | Transformer | None = None
    target_accepts: bool | None = field(default=None, repr=False)
    program_class: ProgramClass | None = field(default=None, repr=False)
    alphabet: Tokens = field(default=(), repr=False)
    impostor_file: str | None = field(default=None, repr=False)
    teaching_set: tuple[tuple[Tokens, bool], ...] | None = field(default=None, repr=False)
    note: str | None = field(default=None, repr=False)
    is_cut_short: bool = field(default=False, repr=False)

    @classmethod
    def of(cls, bracket: Bracket, tokens: Tokens) -> "Bound":
        record, ends = bracket.record, _ends(bracket)
        if record.pair and record.witness:
            ends["impostor"], ends["witness"] = reopened(record.pair[1], record.witness, tokens)
            ends["target_accepts"] = record.verdicts[0]
        return cls(
            **ends, program_class=record.program_class, alphabet=tokens, is_cut_short=bracket.is_cut_short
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
            "note": self.note,
        }

    def save_impostor(self, path: StrPath) -> None:
        """Writes the impostor, if there is one, as `.cr` text or as a model file."""
        if isinstance(self.impostor, Program):
            write_text(path, str(self.impostor))
        elif self.impostor:
            self.impostor.save(path)

    def __str__(self) -> str:
        rivals = self.program_class or "inputs of the same kind and shape"
        parts = [f"training length: {self._range()}\namong {rivals}, over {quote_all(self.alphabet)}"]
        parts += [self.note] if self.note else []
        if self.witness and self.impostor:
            agrees = f"agrees with the target on every word of length up to {_number(self.lower - 1)}"
            opening = (
                f"Shorter words are not enough. This impostor {agrees}:"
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
            if self.witness.needs_stand_in:
                parts.append(
                    "<other> is any token that the target does not mention; --alphabet rules those out."
                )
            elif isinstance(self.impostor, Program) and self.impostor.alphabet and None in self.alphabet:
                name = quote_all(self.impostor.alphabet[-1:])
                parts.append(f"{name} stands for any token that the target does not mention.")
        parts.append(_wrap(f"{self._guarantee()} {self._coverage('programs')}"))
        if self.teaching_set is not None:
            longest = max((len(word) for word, _ in self.teaching_set), default=0)
            parts.append(
                f"Teaching set: {len(self.teaching_set):,} labelled words, of length up to {longest:,}, "
                "rule out every rival."
            )
        return "\n\n".join(parts)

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
