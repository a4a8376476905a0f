"""Accepted words, rejected words, near misses, and words at the boundary of each comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from math import inf
from random import Random

from crasp.budget import Budget, OutOfBudget
from crasp.data.sampling.by_verdict import Drawer
from crasp.data.sampling.draw import Draw, spread
from crasp.data.sampling.growing import Judge
from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import iff
from crasp.logic.formula import Formula, Op, substituted, walk
from crasp.logic.linear import difference
from crasp.logic.program import Program
from crasp.logic.random_words import ONE_STEP, mutated
from crasp.machine.reader import Language

MAX_SAMPLE_ALPHABET = 256
MAX_SAMPLE_LENGTH = 100_000

# Edits are tried in rounds of at least this many, doubling to 1,024, until some 5,000 in a row give nothing.
_FEWEST_TRIES, _STALE_ROUNDS = 64, 8
# Each comparison and direction keeps only its own share of the words beside accepted ones.
_CANDIDATES_PER_WORD = 8


class Sampler:
    """Never gives the same word twice, so it gives fewer than `count` where no more can be found.

    A word is its token codes as bytes. Words come in no particular order, and when the budget runs out those
    found so far are returned.
    """

    def __init__(
        self, language: Language, tokens: Tokens, *, seed: int = 0, budget: Budget | None = None
    ) -> None:
        if len(tokens) > MAX_SAMPLE_ALPHABET:
            raise LimitError(f"sampling has a limit of {MAX_SAMPLE_ALPHABET} tokens in the alphabet")
        self.tokens = tokens
        self._random, self._budget, self._taken = Random(seed), budget or Budget(inf), set[bytes]()
        self._drawer = Drawer(language, tokens, self._random, self._budget)
        self.labeller = self._drawer.labeller

    def draw(self, kind: str, lengths: range, count: int) -> Draw:
        """Words of one of `KINDS`."""
        methods = self.accepted, self.rejected, self.near_misses, self.boundary
        return methods[KINDS.index(kind)](lengths, count)

    def accepted(self, lengths: range, count: int) -> Draw:
        """Spread evenly over the lengths that have any, and uniform at each if the result says so."""
        with self._drawing(lengths) as draw:
            self._drawer.draw(lengths, count, True, draw)
        return draw

    def rejected(self, lengths: range, count: int) -> Draw:
        with self._drawing(lengths) as draw:
            self._drawer.draw(lengths, count, False, draw)
        return draw

    def near_misses(self, lengths: range, count: int) -> Draw:
        """Rejected words that one replaced, added, dropped or swapped token would get accepted."""
        with self._drawing(lengths, is_exact=False) as draw:
            self._beside_accepted(lengths, count, draw, both_sides=False)
        return draw

    def boundary(self, lengths: range, count: int) -> Draw:
        """Words whose verdict would change if one comparison's constant moved a little, either way.

        Where no comparison has any, as in a regex: words one edit apart that have opposite verdicts.
        """
        with self._drawing(lengths, is_exact=False) as draw:
            if isinstance(program := self._drawer.language, Program):
                self._at_comparisons(program.output, lengths, count, draw)
            if not draw:
                self._beside_accepted(lengths, count, draw, both_sides=True)
        return draw

    @contextmanager
    def _drawing(self, lengths: range, *, is_exact: bool = True) -> Iterator[Draw]:
        check_lengths(lengths)
        draw = Draw(self._taken, uniform=is_exact, exhaustive=is_exact)
        try:
            yield draw
        except OutOfBudget as stop:
            draw.stopped, draw.exhaustive = str(stop), False
        self._random.shuffle(draw)

    def _beside_accepted(self, lengths: range, count: int, draw: Draw, *, both_sides: bool) -> None:
        drawer, random, enough = self._drawer, self._random, max(count, _FEWEST_TRIES)
        around = range(max(1, lengths[0] - 1), lengths[-1] + 2)
        accepted = drawer.draw(around, enough, True, Draw(set()))
        rejected: defaultdict[int, list[bytes]] = defaultdict(list)
        for word in drawer.draw(sorted(set(map(len, accepted)) & set(lengths)), enough, False, Draw(set())):
            rejected[len(word)].append(word)
        stale, n_tokens = 0, len(self.tokens)
        while accepted and len(draw) < count and stale < _STALE_ROUNDS:
            bases = random.choices(accepted, k=max(count - len(draw), _FEWEST_TRIES << min(stale, 4)))
            edits = [(base, mutated(base, n_tokens, random, ONE_STEP, most=1, widest=1)) for base in bases]
            edits = [(base, word) for base, word in edits if len(word) in lengths]
            misses = drawer.labeller.verdicts([word for _, word in edits], False)
            # A typical accepted word may be far from any rejected one, so it is also led towards one.
            far = [base for (base, _), is_miss in zip(edits, misses, strict=True) if not is_miss]
            distant = [(base, random.choice(rejected[len(base)])) for base in far if rejected[len(base)]]
            pairs = [*compress(edits, misses), *_close_pairs(distant, drawer.labeller.verdicts, random)]
            random.shuffle(pairs)
            before = len(draw)
            words = (word for pair in pairs for word in pair[not both_sides :] if len(word) in lengths)
            draw.take_first(count - before, words)
            stale = 0 if len(draw) > before else stale + 1

    def _at_comparisons(self, output: Formula, lengths: range, count: int, draw: Draw) -> None:
        comparisons = [node for node in walk(output) if node.op is Op.COMPARE]
        # Where states are too many, words beside accepted ones are far cheaper to try than any search.
        is_small, candidates = self._drawer.is_small_up_to(lengths[-1]), Draw(set())
        if comparisons and not is_small:
            self._beside_accepted(lengths, _CANDIDATES_PER_WORD * count, candidates, both_sides=True)

        def fill(wanted: Counter[tuple[Formula, int]]) -> None:
            for option, quota in wanted.items():
                before = len(draw)
                for changes in _sensitive_to(output, *option):
                    drawer = Drawer(changes, self.tokens, self._random, self._budget, counts_states=is_small)
                    draw.take_first(quota, compress(candidates, drawer.labeller.verdicts(candidates)))
                    if len(draw) == before:
                        drawer.draw(lengths if is_small else lengths[-2:], quota, True, draw)
                    if len(draw) > before:
                        break
                wanted[option] -= len(draw) - before

        spread([(node, sign) for node in comparisons for sign in (-1, 1)], count, self._random, fill)


# In the order of drawing: the uniform kinds come first, while no word is taken, and the slowest last.
KINDS = ("accepted", "rejected", "near", "boundary")


def check_lengths(lengths: range) -> None:
    if not lengths or lengths.step < 0 or lengths[0] < 1:
        raise InputError("lengths go from a shorter to a longer one, and a word has at least one token")
    if lengths[-1] > MAX_SAMPLE_LENGTH:
        raise LimitError(f"sampling has a limit of {MAX_SAMPLE_LENGTH:,} tokens in a word")


def _sensitive_to(output: Formula, comparison: Formula, sign: int) -> Iterator[Program]:
    """The words whose verdict changes as the comparison's constant moves further and further."""
    # At one length, a sum may be unable to take the values next to the constant.
    step = max(map(abs, difference(comparison).weights.values()), default=1)
    for shift in sorted({1, 2, step, 2 * step}):
        moved = comparison.args[0].compare(comparison.value, comparison.args[1] + sign * shift)
        yield Program(~iff(output, substituted(output, comparison, moved)))


def _close_pairs(
    pairs: Sequence[tuple[bytes, bytes]], judge: Judge, random: Random
) -> list[tuple[bytes, bytes]]:
    """Turns each accepted and rejected word of one length into two such words that differ in one token.

    The verdict changes somewhere as one word is overwritten with the other, and halving finds where.
    """
    ends = [list(pair) for pair in pairs]
    flips = [random.getrandbits(1) for _ in pairs]
    # How much of the pair's leading word, which `flips` chose, is in each of `ends`.
    cuts = [[0, len(pair[0])] if flip else [len(pair[0]), 0] for pair, flip in zip(pairs, flips, strict=True)]
    while apart := [index for index, (one, other) in enumerate(cuts) if abs(one - other) > 1]:
        middles = [sum(cuts[index]) // 2 for index in apart]
        words = [
            pairs[index][flips[index]][:cut] + pairs[index][1 - flips[index]][cut:]
            for index, cut in zip(apart, middles, strict=True)
        ]
        for index, cut, word, accepted in zip(apart, middles, words, judge(words), strict=True):
            cuts[index][not accepted], ends[index][not accepted] = cut, word
    return [(accepted, rejected) for accepted, rejected in ends]
