"""What the engines know about a question.

An *engine* is one method of looking for an accepted word, or for a proof that there is none.
"""

from collections.abc import Generator
from dataclasses import dataclass, field

from crasp.budget import Progress
from crasp.logic.words import Word

# An engine works in short slices. It yields True while it only waits for the solver.
Engine = Generator[bool, None, None]


@dataclass
class Finding:
    """The shortest accepted word so far, and the length up to which there is none.

    `method` names the engine that made the last step towards the answer; `reason` says why it stopped short.
    """

    word: Word | None = None
    none_up_to: int = 0
    is_empty: bool = False
    method: str | None = None
    reason: str | None = None
    # What each input says of the word.
    verdicts: tuple[bool, ...] = ()
    # For a question about tasks, the outputs of each at the word.
    outputs: tuple[list[str] | None, ...] = ()
    progress: Progress | None = field(default=None, compare=False, repr=False)

    @property
    def proved(self) -> bool:
        """The word is a shortest one or, without a word, there is none."""
        return self.is_empty if self.word is None else self.word.length <= self.none_up_to + 1

    def report(self) -> None:
        if self.progress and self.word:
            self.progress("proving a word shortest", self.none_up_to, self.word.length - 1)
        elif self.progress:
            self.progress("searching by length", self.none_up_to, None)

    def found(self, word: Word, method: str) -> None:
        if self.word is None or word.length < self.word.length:
            self.word, self.method = word, method

    def exclude_up_to(self, length: int, method: str) -> None:
        if length > self.none_up_to:
            self.none_up_to = length
            if self.proved:
                self.method = method

    def exclude_shorter(self, method: str, *, up_to: int | None = None) -> None:
        """No word is shorter than the one found, or else there is none at all: in full, or up to a length."""
        if self.word is not None:
            self.exclude_up_to(min(self.word.length - 1, up_to or self.word.length), method)
        elif up_to is not None:
            self.exclude_up_to(up_to, method)
        else:
            self.exclude_all(method)

    def exclude_all(self, method: str) -> None:
        self.is_empty, self.method = True, method
