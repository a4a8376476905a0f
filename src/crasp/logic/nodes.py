"""The one interned DAG under all formulas and terms: equal subformulas are the same object.

Formulas nest as deep as their constants (Proposition 4.4), so nothing may recurse over one: use `walk`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Iterable, Iterator
from enum import Enum, auto
from itertools import count
from threading import Lock
from typing import Any, NoReturn, Self, cast
from weakref import WeakValueDictionary


class Op(Enum):
    """The kind of a node. `!=`, `->`, `<->`, `min` and `max` are built from these."""

    TOKEN = auto()  # value: the token
    BOOL = auto()  # value: True or False
    NOT = auto()
    AND = auto()
    OR = auto()
    PREVIOUSLY = auto()
    HISTORICALLY = auto()
    AGO = auto()  # value: the distance
    PERIOD = auto()  # value: (modulus, remainder)
    COMPARE = auto()  # value: a key of RELATIONS; args: two terms
    CONSTANT = auto()  # value: the integer
    COUNT = auto()
    ADD = auto()
    SUBTRACT = auto()
    SCALE = auto()  # value: the factor
    IF = auto()  # args: condition, then, otherwise

    __hash__ = object.__hash__


_interned: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_interning = Lock()
_serials = count()


class Node:
    """A formula or a term. `serial` is unique, and larger than that of any node below."""

    __slots__ = ("__weakref__", "args", "op", "serial", "value")
    op: Op
    args: tuple[Any, ...]
    value: Any
    serial: int

    def __new__(cls, op: Op, args: tuple[Node, ...] = (), value: Any = None) -> Self:
        key = (op, value, *[arg.serial for arg in args])
        node: Self | None = _interned.get(key)
        if node is None:
            node = object.__new__(cls)
            node.op, node.args, node.value, node.serial = op, args, value, next(_serials)
            with _interning:
                node = cast(Self, _interned.setdefault(key, node))
        return node

    def with_args(self, args: Iterable[Node]) -> Self:
        return type(self)(self.op, tuple(args), self.value)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a formula has no truth value without a word: write &, | and ~ for and, or and not, "
            "and (0 <= d) & (d <= 4) for a chain"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        places = {node: place for place, node in enumerate(walk(self))}
        return _from_rows, ([(type(n), n.op, [places[arg] for arg in n.args], n.value) for n in places],)


def _from_rows(rows: list[tuple[type[Node], Op, list[int], Any]]) -> Node:
    nodes: list[Node] = []
    for kind, op, places, value in rows:
        nodes.append(kind(op, tuple(nodes[place] for place in places), value))
    return nodes[-1]


def walk(
    *roots: Node,
    children: Callable[[Any], Iterable[Node]] = operator.attrgetter("args"),
    skip: Container[Any] = (),
) -> Iterator[Any]:
    """Every node at or below the roots, once, after its children. Nodes in `skip` are not entered."""
    seen: set[Node] = set()
    path: list[Node] = []
    pending = [iter(roots)]
    while pending:
        for node in pending[-1]:
            if node not in seen and node not in skip:
                seen.add(node)
                path.append(node)
                pending.append(iter(children(node)))
                break
        else:
            pending.pop()
            if path:
                yield path.pop()
