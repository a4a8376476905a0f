"""Formulas as `.cr` text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum, auto

from crasp.logic.alphabet import quote
from crasp.logic.nodes import Node, Op, walk

KEYWORDS = frozenset({"alphabet", "true", "false", "if", "else"})
# A line with such a name is meant as the output, so the parser refuses one that the last line does not use.
OUTPUT_NAME = re.compile("out(put)?", re.IGNORECASE)

# Longer texts get a line of their own, which keeps the output linear in the size of the DAG.
_LONGEST_REPEATED = 32
_LONGEST_INLINE = 160


class Binding(IntEnum):
    """How tightly a form binds, loosest first."""

    IF = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARE = auto()
    SUM = auto()
    PRODUCT = auto()
    MINUS = auto()
    COUNT = auto()
    ATOM = auto()


# Literal text, or an operand with the loosest binding that it may have without parentheses.
Piece = str | tuple[Node, Binding]

_INFIX = {
    Op.OR: (" || ", Binding.OR),
    Op.AND: (" && ", Binding.AND),
    Op.ADD: (" + ", Binding.SUM),
    Op.SUBTRACT: (" - ", Binding.SUM),
}


def one_line_repr(value: object) -> str:
    """The end of a long text is kept, since that is where the output is."""
    text = "; ".join(str(value).splitlines())
    return f"<{type(value).__name__} {text if len(text) <= 200 else '… ' + text[-200:]}>"


def print_formula(node: Node) -> str:
    return "\n".join(print_lines(node))


def print_lines(output: Node, names: Iterable[tuple[str, Node]] = ()) -> list[str]:
    """One line for each name and each long or repeated part. The last line is the output."""
    lines, (text,), last = _definitions([output], names, KEYWORDS)
    return lines if last is output else [*lines, text]


def print_task_lines(heads: Mapping[str, Node], names: Iterable[tuple[str, Node]] = ()) -> list[str]:
    """The same for a task: its last lines are each of the `heads`, followed by its formula."""
    lines, texts, _ = _definitions(list(heads.values()), names, KEYWORDS | {"domain"})
    return [*lines, *(f"{head} {text}" for head, text in zip(heads, texts, strict=True))]


def _definitions(
    roots: list[Node], names: Iterable[tuple[str, Node]], reserved: Iterable[str]
) -> tuple[list[str], list[str], Node | None]:
    """The lines that define names, each root's text in terms of them, and the node of the last line."""
    labels: dict[Node, list[str]] = {}
    taken, used = set(reserved), set(walk(*roots))
    uses = Counter(roots if roots[1:] else ())
    is_root = set(roots).__contains__
    suffixes: Counter[str] = Counter()

    def unique(wanted: str) -> str:
        name = stem = re.sub(r"\W|^(?=\d)|^$", "_", wanted)
        while name in taken:
            suffixes[stem] += 1
            name = f"{stem}_{suffixes[stem]}"
        taken.add(name)
        return name

    for name, node in names:
        if OUTPUT_NAME.fullmatch(name) and not is_root(node) and not (node.args and node in used):
            taken.add(name)
        labels.setdefault(node, []).append(unique(name))
    taken.add("p")
    layouts: dict[Node, tuple[Binding, list[Piece]]] = {}

    def operands(node: Node) -> list[Node]:
        layouts[node] = _layout(node, labels)
        return [piece[0] for piece in layouts[node][1] if not isinstance(piece, str)]

    nodes = list(walk(*labels, *roots, children=operands))
    uses.update(piece[0] for _, pieces in layouts.values() for piece in pieces if not isinstance(piece, str))
    texts: dict[Node, tuple[Binding, str]] = {}
    lines: list[str] = []
    last = None
    for node in nodes:
        binding, pieces = layouts[node]
        text = "".join(_spell(pieces, texts))
        texts[node] = binding, text
        is_long = len(text) > (_LONGEST_REPEATED if uses[node] > 1 else _LONGEST_INLINE)
        if node in labels or (
            is_long and node.args and ((len(roots) > 1 and uses[node] > 1) or not is_root(node))
        ):
            first, *aliases = labels.get(node) or [unique("p")]
            lines += [f"{first} = {text}", *(f"{alias} = {first}" for alias in aliases)]
            last = node
            if node.args:
                texts[node] = Binding.ATOM, first
    return lines, [texts[root][1] for root in roots], last


def _spell(pieces: list[Piece], texts: dict[Node, tuple[Binding, str]]) -> Iterator[str]:
    for piece in pieces:
        if isinstance(piece, str):
            yield piece
        else:
            binding, text = texts[piece[0]]
            yield text if binding >= piece[1] else f"({text})"


def _layout(node: Node, named: dict[Node, list[str]]) -> tuple[Binding, list[Piece]]:
    args, value = node.args, node.value

    def is_comparison(operand: Node) -> bool:
        return operand.op is Op.COMPARE and operand not in named

    def side(comparison: Node, index: int) -> Piece:
        return comparison.args[index], Binding.SUM

    match node.op:
        case Op.TOKEN:
            return Binding.ATOM, [quote(value)]
        case Op.BOOL:
            return Binding.ATOM, [str(value).lower()]
        case Op.CONSTANT:
            return Binding.ATOM if value >= 0 else Binding.MINUS, [str(value)]
        case Op.PERIOD:
            return Binding.ATOM, [f"period{value}"]
        case Op.AGO:
            return Binding.ATOM, ["ago(", (args[0], Binding.IF), f", {value})"]
        case Op.PREVIOUSLY | Op.HISTORICALLY:
            return Binding.ATOM, [f"{node.op.name.lower()}(", (args[0], Binding.IF), ")"]
        case Op.NOT if is_comparison(args[0]) and args[0].value == "==":
            return Binding.COMPARE, [side(args[0], 0), " != ", side(args[0], 1)]
        case Op.NOT:
            return Binding.NOT, ["!", (args[0], Binding.ATOM)]
        case Op.COMPARE:
            return Binding.COMPARE, [side(node, 0), f" {value} ", side(node, 1)]
        case Op.AND if all(map(is_comparison, args)) and args[0].args[1] is args[1].args[0]:
            low, high = args
            return Binding.COMPARE, [
                side(low, 0),
                f" {low.value} ",
                side(low, 1),
                f" {high.value} ",
                side(high, 1),
            ]
        case Op.COUNT if args[0].op is Op.NOT and args[0] not in named and args[0].args[0].op is Op.TOKEN:
            return Binding.COUNT, ["#!", (args[0].args[0], Binding.ATOM)]
        case Op.COUNT:
            return Binding.COUNT, ["#", (args[0], Binding.ATOM)]
        case Op.SCALE if value == -1:
            return Binding.MINUS, ["-", (args[0], Binding.COUNT)]
        case Op.SCALE:
            return Binding.PRODUCT, [f"{value} * ", (args[0], Binding.MINUS)]
        case Op.IF:
            condition, then, otherwise = args
            compares_branches = is_comparison(condition) and all(
                ours is theirs for ours, theirs in zip(condition.args, args[1:], strict=True)
            )
            if compares_branches and condition.value in ("<=", ">="):
                call = "min(" if condition.value == "<=" else "max("
                return Binding.ATOM, [call, (then, Binding.IF), ", ", (otherwise, Binding.IF), ")"]
            return Binding.IF, [
                (then, Binding.OR),
                " if ",
                (condition, Binding.OR),
                " else ",
                (otherwise, Binding.IF),
            ]
    symbol, binding = _INFIX[node.op]
    return binding, [(args[0], binding), symbol, (args[1], Binding(binding + 1))]
