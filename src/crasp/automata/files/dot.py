"""An automaton in Graphviz source, as AALpy, LearnLib and crasp write it."""

import html
import json
import re
from contextlib import suppress
from functools import cache

from crasp.automata.files.arrows import EPSILONS, MAX_AUTOMATON_CHARACTERS, Arrows
from crasp.automata.files.dot_syntax import Attributes, Digraph
from crasp.automata.regular import Regular
from crasp.automata.task_tables import TableTask
from crasp.budget import seldom_collecting
from crasp.errors import InputError
from crasp.files import StrPath, origin_of, read_text
from crasp.logic.alphabet import OTHER, Token, declared

_ITEM = re.compile(r'"(?:[^"\\]|\\.)*+"|[^,\n\s][^,\n]*')
# One input of a learned model, such as a tuple or a call, whose commas part nothing.
_COMPOUND = re.compile(r"\w*[(\[][^()\[\]]*\w[^()\[\]]*[)\]]|,")
_ABRIDGED = re.compile(r"all tokens$|all but |Σ")
_SET = re.compile(r"\{\s*(\w[^{}]*)\}")
# Perhaps one token, but likelier a union, a range, a class, or a token with an output.
_AMBIGUOUS = re.compile(r"\w(?:(?: ?[-|+/:] ?| )\w)+|\[\^?[\w-]{2,}\]")


@seldom_collecting()
def read_dot(path: StrPath) -> Regular | TableTask:
    """Accepting states are double circles, and an arrow from a node that is not drawn marks the start."""
    origin, arrows = origin_of(path), Arrows()
    graph = Digraph(read_text(path, max_characters=MAX_AUTOMATON_CHARACTERS), origin)
    alphabet, ambiguous = _declared(graph, "alphabet", origin), []
    arrows.tokens.update(alphabet)
    arrows.accepting = {name for name, node in graph.nodes.items() if _is_accepting(node)}
    markers = {name for name, node in graph.nodes.items() if _is_marker(name, node)} - arrows.accepting
    markers -= {edge.target for edge in graph.edges}
    # Most files have few distinct labels.
    unescaped, items_of = cache(_unescaped), cache(_items)
    for edge in graph.edges:
        label = unescaped(edge.attributes.get("label", "")).strip()
        if edge.attributes.get("dir") in ("back", "both"):
            raise InputError(
                f"{origin}:{edge.line}: leave dir out, and write each arrow the way that it leads"
            )
        if edge.source in markers and label.lower() in ("", "start"):
            arrows.starts.append(edge.target)
        elif "tokens" in edge.attributes:
            for place in _places(edge.attributes, "tokens", len(alphabet), f"{origin}:{edge.line}"):
                arrows.add(edge.source, alphabet[place], edge.target)
        elif not (items := items_of(label)) or _ABRIDGED.match(label):
            raise InputError(
                f"{origin}:{edge.line}: the label of this arrow must list the tokens that it reads"
            )
        else:
            ambiguous += [(edge.line, item) for item in items if _AMBIGUOUS.fullmatch(item)]
            for item in items:
                if item in EPSILONS:
                    arrows.silent[edge.source].append(edge.target)
                else:
                    arrows.add(edge.source, _token(item), edge.target)
    if not arrows.starts:
        raise InputError(
            f"{origin} marks no start: add an arrow such as  __start0 -> {next(iter(graph.nodes), 's0')}"
        )
    if names := tuple(map(str, _declared(graph, "outputs", origin))):
        masks = {
            name: sum({1 << place for place in _places(node, "holds", len(names), f"{origin}: state {name}")})
            for name, node in graph.nodes.items()
            if "holds" in node
        }
        return arrows.task(origin, alphabet, declared(names), masks)
    if not arrows.accepting and not alphabet:
        raise InputError(
            f"{origin} has no accepting state, which is drawn with shape=doublecircle. "
            "Machines with outputs, such as Mealy and Moore machines, are not read"
        )
    if ambiguous:
        line, item = ambiguous[0]
        raise InputError(
            f"{origin}:{line}: the label {item} is ambiguous: put commas between tokens, "
            f'or write \\"{item}\\" for one token'
        )
    return arrows.language(origin, alphabet)


def reads_back(label: str, tokens: list[Token]) -> bool:
    """Whether an arrow with this label alone would be read as one with these tokens."""
    items = _items(label)
    is_plain = not any(item in EPSILONS or _AMBIGUOUS.fullmatch(item) for item in items)
    return is_plain and not _ABRIDGED.match(label) and [*map(_token, items)] == tokens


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
    label = braced[1] if (braced := _SET.fullmatch(label)) else label
    return [label] if _COMPOUND.fullmatch(label) else [item.strip() for item in _ITEM.findall(label)]


def _token(item: str) -> Token:
    if item[0] == '"':
        with suppress(ValueError):
            return str(json.loads(item))
    return None if item == OTHER else item


def _declared(graph: Digraph, key: str, origin: str) -> list[Token]:
    """The attribute `alphabet` or `outputs`, which crasp writes: a JSON list, with null for the stand-in."""
    with suppress(ValueError, RecursionError):
        tokens = json.loads(_unescaped(graph.attributes.get(key, "[]")))
        if isinstance(tokens, list) and all(isinstance(token, str | None) for token in tokens):
            return tokens
    raise InputError(f"{origin}: the attribute {key} must be a JSON list of strings")


def _places(attributes: Attributes, key: str, size: int, where: str) -> list[int]:
    """An arrow's `tokens` or a state's `holds`, which crasp writes as places in a list of this size."""
    spans = [re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", span) for span in attributes[key].split(",") if span]
    if not all(span and int(span[1]) <= int(span[2]) < size for span in spans):
        listing = "alphabet" if key == "tokens" else "outputs"
        raise InputError(f"{where}: the attribute {key} must give places in the {listing}, as in 0-3,5-5")
    return [place for span in spans if span for place in range(int(span[1]), int(span[2]) + 1)]
