"""A position's *kind* is its token and its remainder modulo some periods. Solvers count positions by kind."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crasp.logic.alphabet import Token, Tokens
from crasp.logic.words import Run, Word
from crasp.machine.gates import Gate, IsToken, Period


class Kinds(NamedTuple):
    """A kind has the number `code * modulus + remainder`, and a set of kinds is a mask of these."""

    tokens: Tokens
    modulus: int

    @property
    def size(self) -> int:
        return len(self.tokens) * self.modulus

    def where(self, gate: Gate) -> int | None:
        """The kinds at which the gate holds, or None if the kind does not decide that."""
        match gate:
            case IsToken(mask) if self.modulus == 1:
                return mask
            case IsToken(mask):
                return sum(1 << kind for kind in range(self.size) if mask >> kind // self.modulus & 1)
            case Period(modulus, remainder) if not self.modulus % modulus:
                return sum(1 << kind for kind in range(remainder, self.size, modulus))
        return None

    def word(self, prefixes: Iterable[Sequence[int]], order: int = 1) -> Word:
        """A word whose prefixes have these counts of each kind, with the tokens between them sorted.

        With `order` −1 they are sorted backwards.
        """
        runs: list[Run] = []
        seen: Sequence[int] = [0] * self.size
        modulus, position = self.modulus, 0
        for counts in prefixes:
            # For each remainder, the tokens still to be placed and how often.
            queues: list[deque[tuple[Token, int]]] = [deque() for _ in range(modulus)]
            for kind in range(self.size)[::order]:
                if counts[kind] > seen[kind]:
                    queues[kind % modulus].append((self.tokens[kind // modulus], counts[kind] - seen[kind]))
            while turn := [
                queue for step in range(modulus) if (queue := queues[(position + step) % modulus])
            ]:
                repeats = min(queue[0][1] for queue in turn)
                runs.append((tuple(queue[0][0] for queue in turn), repeats))
                position += repeats * len(turn)
                for queue in turn:
                    token, left = queue.popleft()
                    queue.extendleft([(token, left - repeats)] * (left > repeats))
            seen = counts
        return Word.from_runs(runs)
