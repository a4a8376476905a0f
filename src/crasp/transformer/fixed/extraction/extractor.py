"""What every step of an extraction shares: the limits, and cheap reasoning about formulas."""

from crasp.budget import Budget
from crasp.errors import LimitError
from crasp.logic.alphabet import Tokens
from crasp.logic.connectives import conjoin, negate
from crasp.logic.formula import TRUE, Formula, Op, walk
from crasp.logic.thresholds import Threshold
from crasp.transformer.fixed.weights import Weights

DEFAULT_MAX_SIZE = 1_000_000
MAX_CLASSES = 4096
MAX_CANDIDATES = 4_000_000

# `refutes` only shortens programs, so it gives up before it costs as much as the rest.
_MOST_INSPECTED = 2000


def too_large(cause: str) -> LimitError:
    return LimitError(f"the model's program is too large to extract: {cause}")


def check_classes(count: int) -> None:
    if count > MAX_CLASSES:
        raise too_large(f"a layer can give more distinct vectors than the limit of {MAX_CLASSES:,}")


def check_candidates(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise too_large(f"attention can give more distinct outputs than the limit of {MAX_CANDIDATES:,}")


class Extractor:
    """`max_size` limits the summands and connectives that are built, before any are simplified away."""

    def __init__(self, model: Weights, tokens: Tokens, budget: Budget, max_size: int) -> None:
        self.attention, self.numbers = model.attention, model.numbers
        self.tokens, self.budget = tokens, budget
        self._max_size, self._size = max_size, 0
        self._codes = {token: code for code, token in enumerate(tokens)}

    def spend(self, size: int) -> None:
        self.budget.check()
        self._size += size
        if self._size > self._max_size:
            raise too_large(f"it passes the size budget of {self._max_size:,}")

    def at_least(self, weights: dict[Formula, int], bound: int) -> Formula:
        """`Σ weights[φ]·#φ ≥ bound`."""
        self.spend(1 + len(weights))
        # A bound below 1 is written as the negation, whose positive weights should come first too.
        ordered = sorted(weights.items(), key=lambda summand: (summand[1] < 0) == (bound > 0))
        return Threshold(dict(ordered), bound).formula()

    def refutes(self, *formulas: Formula) -> bool:
        """True only if the formulas never all hold at once, as far as following what they force shows."""
        forced: dict[Formula, bool] = {}
        pending = [(formula, True) for formula in formulas]
        while pending and len(forced) < _MOST_INSPECTED:
            node, value = pending.pop()
            if node in forced:
                if forced[node] != value:
                    return True
                continue
            forced[node] = value
            if node.op is Op.NOT:
                pending.append((node.args[0], not value))
            elif node.op is (Op.AND if value else Op.OR):
                pending += [(operand, value) for operand in node.args]

        # For each node, the tokens at which it may be false and those at which it may be true.
        everything = possible = (1 << len(self.tokens)) - 1
        may: dict[Formula, tuple[int, int]] = {}
        connectives = (Op.NOT, Op.AND, Op.OR)
        for node in walk(*formulas, children=lambda part: part.args if part.op in connectives else ()):
            if len(may) > _MOST_INSPECTED:
                break
            false = true = everything
            if node.op is Op.TOKEN:
                true = 1 << self._codes[node.value]
                false ^= true
            elif node.op is Op.BOOL:
                false, true = (0, everything) if node is TRUE else (everything, 0)
            elif node.op is Op.NOT:
                true, false = may[node.args[0]]
            elif node.op in connectives:
                (f, t), (g, u) = (may[operand] for operand in node.args)
                false, true = (f | g, t & u) if node.op is Op.AND else (f & g, t | u)
            if node in forced:
                possible &= true if forced[node] else false
                false, true = (0, everything) if forced[node] else (everything, 0)
            may[node] = false, true
        return not possible

    def both(self, left: Formula, right: Formula) -> Formula:
        """Their conjunction, or `right` alone where it implies `left`."""
        return right if self.refutes(negate(left), right) else conjoin([left, right])
