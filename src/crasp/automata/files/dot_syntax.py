"""Graphviz source as nodes and edges with their attributes.

This is DOT's whole grammar on Lark, as pydot takes 2 ms for each edge and prints its errors.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise, product
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput

from crasp.errors import ParseError

Attributes = dict[str, str]

_GRAMMAR = r"""
?start: "strict"i? "digraph"i _id? body -> whole
body: "{" (_statement ";"?)* "}"
_statement: chain | defaults | setting
defaults: (GRAPH | NODE | EDGE) attributes
chain: _end ("->" _end)* attributes?
_end: nodes | subgraph
nodes: _node ("," _node)*
_node: _id port?
port: (":" _id)+
?subgraph: ("subgraph"i name?)? body -> subgraph
name: _id
attributes: ("[" (setting (";" | ",")?)* "]")+
setting: _id "=" _id
_id: WORD | STRING | HTML
GRAPH: "graph"i
NODE: "node"i
EDGE: "edge"i
WORD: /-?[\w.\x80-\U0010ffff]+/
STRING: /"(?:[^"\\]|\\.)*+"(?:\s*\+\s*"(?:[^"\\]|\\.)*+")*+/s
HTML: /<(?:[^<>]|<[^<>]*>)*+>/
%ignore /\s+|\/\/[^\n]*|\/\*.*?\*\/|#[^\n]*/s
"""
# Reading subgraphs recurses. No automaton needs more than two levels.
_DEEPEST_SUBGRAPH = 50


class Edge(NamedTuple):
    source: str
    target: str
    attributes: Attributes
    line: int


@dataclass
class Digraph:
    """Values keep their backslashes, except before a quote, as they do in Graphviz."""

    attributes: Attributes = field(default_factory=dict)
    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)


def parse_digraph(text: str, origin: str) -> Digraph:
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        is_cut_off = getattr(getattr(error, "token", None), "type", "") == "$END"
        offset = len(text.rstrip()) if is_cut_off else error.pos_in_stream or 0
        hint = "an automaton is written  digraph { start -> 0; 0 -> 1 [label=a]; 1 [shape=doublecircle] }"
        cause = "the graph is never closed" if is_cut_off else "this is not part of a directed graph"
        raise ParseError.at(text, offset, cause, origin=origin, hint=hint) from None
    graph = Digraph()

    def read(body: Any, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """Adds the statements to the graph, and gives the nodes that they name."""
        if depth > _DEEPEST_SUBGRAPH:
            raise ParseError.at(text, 0, "the subgraphs nest too deeply", origin=origin)
        named = []
        for statement in body.children:
            parts = statement.children
            if statement.data == "setting":
                defaults["GRAPH"].update(_attributes([statement]))
            elif statement.data == "defaults":
                defaults[parts[0].type].update(_attributes(parts[1].children))
            else:
                given = _attributes(parts.pop().children) if parts[-1].data == "attributes" else {}
                ends, line = [], 0
                for end in parts:
                    if end.data == "nodes":
                        ends.append([_value(name) for name in end.children if isinstance(name, Token)])
                        line = line or end.children[0].line
                    else:
                        inner = {kind: dict(values) for kind, values in defaults.items()}
                        ends.append(read(end.children[-1], inner, depth + 1))
                    named += ends[-1]
                    for name in ends[-1]:
                        graph.nodes.setdefault(name, dict(defaults["NODE"])).update(
                            {} if parts[1:] else given
                        )
                for sources, targets in pairwise(ends):
                    graph.edges += [
                        Edge(*pair, defaults["EDGE"] | given, line) for pair in product(sources, targets)
                    ]
        return list(dict.fromkeys(named))

    read(tree.children[-1], {"GRAPH": graph.attributes, "NODE": {}, "EDGE": {}}, 0)
    return graph


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _attributes(settings: list[Tree[Any]]) -> Attributes:
    return {_value(name): _value(value) for name, value in (setting.children for setting in settings)}


def _value(token: Any) -> str:
    if token.type != "STRING":
        return re.sub("<[^<>]*>", "", token[1:-1]) if token.type == "HTML" else str(token)
    text = "".join(re.findall(r'"((?:[^"\\]|\\.)*+)"', token, re.DOTALL))
    return re.sub(
        r"\\.", lambda escape: {'"': '"', "\n": ""}.get(escape[0][1], escape[0]), text, flags=re.DOTALL
    )
