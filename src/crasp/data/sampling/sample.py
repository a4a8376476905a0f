"""A sampled data set: its bins and splits, its labelled rows, and its manifest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import product, repeat
from pathlib import Path
from typing import Any, NamedTuple

from crasp.data.files.writing import Fields, format_of
from crasp.data.labels import Holding, Labeller
from crasp.data.sampling.request import Bin, named_bin
from crasp.data.sampling.saving import save_set
from crasp.errors import InputError
from crasp.files import StrPath

MANIFEST_VERSION = 1

_UNIFORM = ("accepted", "rejected")


class Quota(NamedTuple):
    """The words of one kind in one bin. The last four fields say what those of `Draw` do."""

    bin: str
    kind: str
    wanted: int
    found: int
    uniform: bool
    exhaustive: bool
    stopped: str | None
    usual: bool = False

    @property
    def note(self) -> str:
        """What a user would not expect of this part, if anything."""
        notes = []
        if self.found < self.wanted:
            reason = self.stopped or ("there are no more" if self.exhaustive else "no more were found")
            notes.append(f"only {self.found:,} of {self.wanted:,}: {reason}")
        if self.found and not (self.uniform or self.usual) and self.kind in _UNIFORM:
            notes.append("not uniform: there are too many states to count")
        return "; ".join(notes)


class Drawn(NamedTuple):
    codes: bytes
    bin: str
    kind: str
    split: str | None


@dataclass(frozen=True, repr=False)
class Sample:
    """Iterating gives its `rows`. `input` is the program's text, the regex or the model's file."""

    input: str
    seed: int
    labels: tuple[str, ...]
    splits: Mapping[str, float]
    parts: tuple[Quota, ...]
    drawn: Sequence[Drawn]
    labeller: Labeller = field(compare=False)
    input_files: tuple[Path, ...] = field(default=(), compare=False)

    def __len__(self) -> int:
        return len(self.drawn)

    def __iter__(self) -> Iterator[Fields]:
        return self.rows()

    def rows(self, *, split: str | None = None, bin: Bin | None = None) -> Iterator[Fields]:
        """Each has `word`, `label` or a task's `outputs`, other labels, `kind`, `bin`, and any `split`."""
        bin = None if bin is None else named_bin(bin)[0]
        for name, known in ((split, self.splits), (bin, self._bins)):
            if name is not None and name not in known:
                raise InputError(f"this sample has {', '.join(known) or 'no splits'}, not {name!r}")
        chosen = [word for word in self.drawn if split in (None, word.split) and bin in (None, word.bin)]
        words = [word.codes for word in chosen]
        every = "prefixes" in self.labels
        verdicts = self.labeller.prefixes(words, every) if self.labeller.task.language else repeat(b"")
        outputs = self.labeller.outputs(words) if "outputs" in self.labels else repeat([])
        yield from map(self._row, chosen, verdicts, outputs)

    def _row(self, word: Drawn, verdicts: bytes, outputs: list[Holding]) -> Fields:
        row: dict[str, Any] = {"word": self.labeller.decode(word.codes)}
        if verdicts:
            row["label"] = verdicts[-1]
        if outputs:
            row["outputs"] = outputs
        if "prefixes" in self.labels:
            row["prefixes"] = list(verdicts)
        if "next" in self.labels:
            row["next"] = self.labeller.following(word.codes)
        if "states" in self.labels:
            row["states"] = [f"q{state}" for state in self.labeller.states(word.codes)]
        return row | {"kind": word.kind, "bin": word.bin} | ({"split": word.split} if self.splits else {})

    @property
    def _bins(self) -> list[str]:
        return list(dict.fromkeys(part.bin for part in self.parts))

    @property
    def is_finished(self) -> bool:
        """False if it has no words, a limit ran out, or a verdict has none and that is not proved."""
        in_vain = (part for part in self.parts if not (part.found or part.exhaustive))
        is_cut = any(part.stopped for part in self.parts) or any(part.kind in _UNIFORM for part in in_vain)
        return bool(self.drawn) and not is_cut

    def save(self, path: StrPath, *, format: str | None = None, per_bin: bool = False) -> list[Path]:
        """Writes a file for each split, or each split and bin, and last the manifest. Gives their paths.

        They replace the files of an earlier sample at `path`. One that is not finished goes beside them.
        """
        format = format_of(path, format)
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder: name a file in it")
        if format == "paired" and len(set(self.labels) - {"verdict"}) > 1:
            raise InputError("a target file holds one kind of label: choose one, or another format")
        parts: dict[str, Iterable[Fields]] = {
            "".join(f"_{name}" for name in (split, bin) if name): self.rows(split=split, bin=bin)
            for split, bin in product(self.splits or [None], self._bins if per_bin else [None])
        }
        return save_set(Path(path), format, parts, self.to_json(), self.input_files, self.is_finished)

    def to_json(self) -> dict[str, Any]:
        """The manifest: what was asked for and what was found."""
        return {
            "format_version": MANIFEST_VERSION,
            "crasp_version": version("crasp"),
            "program": self.input,
            "alphabet": list(self.labeller.tokens),
            "seed": self.seed,
            "labels": list(self.labels),
            **({"outputs": list(self.labeller.task.names)} if "outputs" in self.labels else {}),
            "words": len(self),
            "splits": {name: sum(word.split == name for word in self.drawn) for name in self.splits},
            "parts": [part._asdict() for part in self.parts],
        }

    @property
    def notes(self) -> list[str]:
        """Bins that fell short or are not uniform, and the use of the stand-in."""
        notes = [f"{part.kind}, length {part.bin}: {part.note}" for part in self.parts if part.note]
        tokens = self.labeller.tokens
        if None in tokens and any(len(tokens) - 1 in word.codes for word in self.drawn):
            notes.append("the alphabet is open, so some words hold <other>: close it with --alphabet")
        return notes

    def __str__(self) -> str:
        found = {bin: [f"{p.found:,} {p.kind}" for p in self.parts if p.bin == bin] for bin in self._bins}
        counts = [f"length {bin}: {', '.join(kinds)}" for bin, kinds in found.items()]
        return "\n".join([*counts, *(f"note: {note}" for note in self.notes)])

    def __repr__(self) -> str:
        return f"<Sample of {len(self):,} words of length {', '.join(self._bins)}>"
