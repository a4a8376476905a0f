"""The words of one draw, and sharing a count evenly among lengths or other options."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from random import Random
from typing import TypeVar

Option = TypeVar("Option", bound=Hashable)


class Draw(list[bytes]):
    """Distinct words, as token codes.

    `uniform`: among the words of one length that were not yet taken, each was equally likely.
    `exhaustive`: if there are fewer than were asked for, no more exist. `stopped` names a limit that ran out.
    `is_usual`: a task drew them in its own way.
    """

    def __init__(self, taken: set[bytes], *, uniform: bool = True, exhaustive: bool = True) -> None:
        self.taken, self.uniform, self.exhaustive = taken, uniform, exhaustive
        self.stopped: str | None = None
        self.is_usual = False

    def take(self, words: Iterable[bytes], wanted: Counter[int]) -> None:
        """Adds new words while `wanted` asks for their length, and counts them off."""
        for word in words:
            if wanted[len(word)] > 0:
                wanted[len(word)] -= self.add(word)

    def take_first(self, count: int, words: Iterable[bytes]) -> None:
        """Adds up to `count` new words of any length."""
        for word in words:
            if count > 0:
                count -= self.add(word)

    def add(self, word: bytes) -> bool:
        """False if the word was taken."""
        if word in self.taken:
            return False
        self.append(word)
        self.taken.add(word)
        return True


def spread(
    options: Iterable[Option], count: int, random: Random, fill: Callable[[Counter[Option]], None]
) -> None:
    """Shares `count` evenly. `fill` counts off what it supplies; what an option lacks goes to the others."""
    remaining = list(options)
    while count and remaining:
        share, extra = divmod(count, len(remaining))
        wanted = Counter(dict.fromkeys(remaining if share else (), share))
        wanted.update(random.sample(remaining, extra))
        fill(wanted)
        count = wanted.total()
        remaining = [option for option in remaining if not wanted[option]]
