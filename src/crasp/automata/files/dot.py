"""An automaton in Graphviz source, as AALpy, LearnLib and crasp write it."""

import html
import json
import re
from contextlib import suppress

from crasp.automata.files.arrows import EPSILONS, MAX_AUTOMATON_CHARACTERS, Arrows
from crasp.automata.files.dot_syntax import Attributes, Digraph, Edge, parse_digraph
from crasp.automata.regular import Regular
from crasp.errors import InputError
from crasp.files import StrPath, origin_of, read_text
from crasp.logic.alphabet import OTHER, Token

_ITEM = re.compile(r'"(?:[^"\\]|\\.)*+"|[^,\n\s][^,\n]*')
# One input of a learned model, such as a tuple or a call, whose commas part nothing.
_COMPOUND = re.compile(r"\w*[(\[][^()\[\]]*\w[^()\[\]]*[)\]]|,")
_ABRIDGED = re.compile(r"all tokens$|all but ")


def read_dot(path: StrPath) -> Regular:
    """Accepting states are double circles, and an arrow from a node that is not drawn marks the start."""
    origin, arrows = origin_of(path), Arrows()
    graph = parse_digraph(read_text(path, max_characters=MAX_AUTOMATON_CHARACTERS), origin)
    alphabet = _declared(graph, origin)
    arrows.tokens.update(alphabet)
    arrows.accepting = {name for name, node in graph.nodes.items() if _is_accepting(node)}
    markers = {name for name, node in graph.nodes.items() if _is_marker(name, node)} - arrows.accepting
    markers -= {edge.target for edge in graph.edges}
    for edge in graph.edges:
        label = _unescaped(edge.attributes.get("label", "")).strip()
        if edge.source in markers and label.lower() in ("", "start"):
            arrows.starts.append(edge.target)
        elif "tokens" in edge.attributes:
            for token in _listed(edge, alphabet, origin):
                arrows.add(edge.source, token, edge.target)
        elif not (items := _items(label)) or _ABRIDGED.match(label):
            raise InputError(
                f"{origin}:{edge.line}: the label of this arrow must list the tokens that it reads"
            )
        else:
            for item in items:
                if item in EPSILONS:
                    arrows.silent[edge.source].append(edge.target)
                else:
                    arrows.add(edge.source, _token(item), edge.target)
    if not arrows.starts:
        raise InputError(
            f"{origin} marks no start: add an arrow such as  __start0 -> {next(iter(graph.nodes), 's0')}"
        )
    if not arrows.accepting and not alphabet:
        raise InputError(
            f"{origin} has no accepting state, which is drawn with shape=doublecircle. "
            "Machines with outputs, such as Mealy and Moore machines, are not read"
        )
    return arrows.language(origin, alphabet)


def reads_back(label: str, tokens: list[Token]) -> bool:
    """Whether an arrow with this label alone would be read as one with these tokens."""
    items = _items(label)
    return not _ABRIDGED.match(label) and EPSILONS.isdisjoint(items) and [*map(_token, items)] == tokens


def _is_accepting(node: Attributes) -> bool:
    return node.get("shape", "").lower().startswith("double") or node.get("peripheries") == "2"


def _is_marker(name: str, node: Attributes) -> bool:
    is_undrawn = node.get("shape", "").lower() in ("point", "none", "plaintext", "plain")
    return is_undrawn or "invis" in node.get("style", "") or name.lower().lstrip("_").startswith("start")


def _unescaped(text: str) -> str:
    """A label as Graphviz shows it."""
    plain = re.sub(r"\\(.)", lambda escape: "\n" if escape[1] in "nlr" else escape[1], text)
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), plain)


def _items(label: str) -> list[str]:
    return [label] if _COMPOUND.fullmatch(label) else [item.strip() for item in _ITEM.findall(label)]


def _token(item: str) -> Token:
    if item[0] == '"':
        with suppress(ValueError):
            return str(json.loads(item))
    return None if item == OTHER else item


def _declared(graph: Digraph, origin: str) -> list[Token]:
    """The attribute `alphabet`, which crasp writes: a JSON list, with null for the stand-in."""
    with suppress(ValueError, RecursionError):
        tokens = json.loads(_unescaped(graph.attributes.get("alphabet", "[]")))
        if isinstance(tokens, list) and all(isinstance(token, str | None) for token in tokens):
            return tokens
    raise InputError(f"{origin}: the attribute alphabet must be a JSON list of tokens")


def _listed(edge: Edge, alphabet: list[Token], origin: str) -> list[Token]:
    """The attribute `tokens`, which crasp writes where a label is cut short: places in the alphabet."""
    spans = [
        re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", span) for span in edge.attributes["tokens"].split(",")
    ]
    if not all(span and int(span[1]) <= int(span[2]) < len(alphabet) for span in spans):
        raise InputError(
            f"{origin}:{edge.line}: the attribute tokens must give places in the alphabet, as in 0-3,5-5"
        )
    return [token for span in spans if span for token in alphabet[int(span[1]) : int(span[2]) + 1]]
