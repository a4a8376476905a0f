"""Which tokens a question is about."""

import json
import re
from collections.abc import Iterable
from typing import Protocol

from crasp.errors import InputError

# None stands in for every token that no input mentions.
Token = str | None
Tokens = tuple[Token, ...]

OTHER = "<other>"


class HasTokens(Protocol):
    @property
    def alphabet(self) -> tuple[str, ...] | None:
        """The declared tokens, or None where the alphabet is open."""

    @property
    def mentioned(self) -> tuple[str, ...]: ...


def quote(token: Token) -> str:
    return OTHER if token is None else json.dumps(token, ensure_ascii=not token.isprintable())


def quote_all(tokens: Iterable[Token]) -> str:
    return " ".join(map(quote, tokens))


def quote_some(tokens: Iterable[Token]) -> str:
    """For a message: a long list loses its middle."""
    listed = list(tokens)
    return quote_all(listed) if len(listed) <= 30 else f"{quote_all(listed[:24])} … {quote_all(listed[-3:])}"


def declared(tokens: Iterable[str]) -> tuple[str, ...]:
    """A declaration without its repeats. A string gives its characters, and a set is sorted."""
    if isinstance(tokens, str) and len(tokens) > 1 and re.search(r"[,\s]", tokens):
        raise InputError(f'the alphabet {tokens!r} could be split in two ways: give a list, as in ["a", "b"]')
    unique = tuple(dict.fromkeys(tokens)) if isinstance(tokens, Iterable) else ()
    if not unique or not all(isinstance(token, str) for token in unique):
        raise InputError("an alphabet needs at least one token, and each token is a string")
    return tuple(sorted(unique)) if isinstance(tokens, set | frozenset) else unique


def joint_tokens(*inputs: HasTokens, alphabet: Iterable[str] | None = None) -> Tokens:
    """The tokens of a question about `inputs`. They end in None exactly when the alphabet is open.

    One declaration binds all inputs, and `alphabet` overrides every declaration.
    """
    mentioned = dict.fromkeys(token for source in inputs for token in source.mentioned)
    declarations = [source.alphabet for source in inputs if source.alphabet is not None]
    if alphabet is not None:
        declarations = [declared(alphabet)]
    if not declarations:
        return (*sorted(mentioned), None)
    binding, allowed = declarations[0], set(declarations[0])
    for other in declarations[1:]:
        if set(other) != allowed:
            raise InputError(
                f"the inputs declare different alphabets, {quote_all(binding)} and {quote_all(other)}: "
                "choose one with --alphabet"
            )
    if outside := [token for token in mentioned if token not in allowed]:
        raise InputError(
            f"an input mentions {quote_all(outside)}, outside the alphabet {quote_all(binding)}: "
            "widen it with --alphabet"
        )
    return binding


def closed_alphabet(tokens: Tokens) -> tuple[str, ...] | None:
    """The declaration that a program over `tokens` carries: None where they are open."""
    named = tuple(token for token in tokens if token is not None)
    return named if len(named) == len(tokens) else None
