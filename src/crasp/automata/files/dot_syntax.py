"""Graphviz source as nodes and edges with their attributes.

This reads DOT's whole grammar. pydot takes 2 ms for each edge and prints its errors, and Lark 0.15 ms.
"""

import re
from itertools import pairwise, product
from typing import NamedTuple, NoReturn

from crasp.automata.mealy import MAX_TRANSITIONS
from crasp.errors import LimitError, ParseError

Attributes = dict[str, str]

_STRING = r'"((?:[^"\\]++|\\.)*+)"'
_LEXEME = re.compile(
    r"(?:\s++|//[^\n]*+|/\*.*?\*/|#[^\n]*+)*+"
    r"(?:(?P<keyword>(?i:strict|digraph|subgraph|graph|node|edge)(?![\w.\x80-\U0010ffff]))"
    r"|(?P<word>-?[\w.\x80-\U0010ffff]++)|(?P<html><(?:[^<>]|<[^<>]*>)*+>)"
    rf"|(?P<strings>{_STRING}(?:\s*\+\s*{_STRING})*+)|(?P<sign>->|.|\Z))",
    re.DOTALL,
)
# Reading subgraphs recurses. No automaton needs more than two levels.
_DEEPEST_SUBGRAPH = 50


class Edge(NamedTuple):
    source: str
    target: str
    attributes: Attributes
    line: int


class Digraph:
    """The graph in `text`. Values keep their backslashes, except before a quote, as they do in Graphviz."""

    def __init__(self, text: str, origin: str) -> None:
        self.attributes: Attributes = {}
        self.nodes: dict[str, Attributes] = {}
        self.edges: list[Edge] = []
        self._text, self._origin, self._lexemes = text, origin, _LEXEME.finditer(text)
        self._line, self._counted = 1, 0
        self._advance()
        self._takes("strict")
        if not self._takes("digraph"):
            self._refuse()
        self._body({"graph": self.attributes, "node": {}, "edge": {}}, 0)
        if self._next != "":
            self._refuse()

    def _body(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """Adds the statements in braces, which a name may precede, and gives the nodes that they name."""
        if depth > _DEEPEST_SUBGRAPH:
            raise ParseError.at(self._text, 0, "the subgraphs nest too deeply", origin=self._origin)
        if self._next is None:
            self._advance()
        if not self._takes("{"):
            self._refuse()
        named = []
        while not self._takes("}"):
            if (kind := self._next or "") in defaults:
                self._advance()
                defaults[kind].update(self._attributes() if self._next == "[" else self._refuse())
            else:
                named += self._chain(defaults, depth)
            self._takes(";")
        return list(dict.fromkeys(named))

    def _chain(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """A statement with nodes and perhaps arrows between them, or else one attribute of the graph."""
        line = self._line = self._line + self._text.count("\n", self._counted, self._start)
        self._counted, ends = self._start, list[list[str]]()
        while not ends or self._takes("->"):
            if self._takes("subgraph") or self._next == "{":
                ends.append(self._body({kind: dict(values) for kind, values in defaults.items()}, depth + 1))
                continue
            ends.append([])
            while not ends[-1] or self._takes(","):
                ends[-1].append(self._name())
                if not ends[1:] and not ends[0][1:] and self._takes("="):
                    defaults["graph"][ends[0][0]] = self._name()
                    return []
                self.nodes.setdefault(ends[-1][-1], dict(defaults["node"]))
                while self._takes(":"):
                    self._name()
        given = self._attributes()
        for name in () if ends[1:] else ends[0]:
            self.nodes[name].update(given)
        for sources, targets in pairwise(ends):
            if len(self.edges) + len(sources) * len(targets) > MAX_TRANSITIONS:
                raise LimitError(f"{self._origin} is past the limit of {MAX_TRANSITIONS:,} arrows")
            self.edges += [Edge(*pair, defaults["edge"] | given, line) for pair in product(sources, targets)]
        return [name for end in ends for name in end]

    def _attributes(self) -> Attributes:
        found = {}
        while self._takes("["):
            while not self._takes("]"):
                key = self._name()
                found[key] = self._name() if self._takes("=") else self._refuse()
                if self._next in (",", ";"):
                    self._advance()
        return found

    def _name(self) -> str:
        kind, text = self._kind, self._lexeme
        if self._next is not None:
            self._refuse()
        self._advance()
        if kind != "strings":
            return re.sub("<[^<>]*>", "", text[1:-1]) if kind == "html" else text
        if "\\" not in text and text.count('"') == 2:
            return text[1:-1]
        joined = "".join(re.findall(_STRING, text, re.DOTALL))
        return re.sub(r"(?s)\\.", lambda escape: {'"': '"', "\n": ""}.get(escape[0][1], escape[0]), joined)

    def _takes(self, wanted: str) -> bool:
        if is_there := self._next == wanted:
            self._advance()
        return is_there

    def _advance(self) -> None:
        """`_next` becomes the coming keyword or sign, or None before a name, or empty at the end."""
        match = next(self._lexemes)
        kind = self._kind = match.lastgroup or ""
        self._lexeme, self._start = match[kind], match.start(kind)
        self._next = self._lexeme.lower() if kind in ("keyword", "sign") else None

    def _refuse(self) -> NoReturn:
        cause = "this is not part of a directed graph"
        if self._next == "":
            cause = "the graph is never closed" if "{" in self._text else "there is no graph here"
        hint = "an automaton is written  digraph { start -> 0; 0 -> 1 [label=a]; 1 [shape=doublecircle] }"
        offset = min(self._start, len(self._text.rstrip()))
        raise ParseError.at(self._text, offset, cause, origin=self._origin, hint=hint)
