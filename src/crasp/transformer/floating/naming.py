"""What a user says of a model that knows only ids: their names, and which one is put first."""

import re
from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from crasp.errors import InputError, whole_number
from crasp.logic.alphabet import declared, quote, quote_all

# What start, end and pad tokens are usually called.
SPECIAL_NAME = re.compile(r"<.+>|\[.+\]|bos|sos|eos|pad|start|end|cls", re.IGNORECASE)


class Naming(NamedTuple):
    """The tokens by id, the token or id to put first, and how to read the logits."""

    tokens: Sequence[str] | Mapping[str, int] | None = None
    bos: int | str | None = None
    read: str | None = None


def token_ids(tokens: Sequence[str] | Mapping[str, int], vocabulary: float = inf) -> dict[str, int]:
    """Each token's id, in the order of the ids. `vocabulary` is their number."""
    if not isinstance(tokens, Mapping):
        names = tokens.split(",") if isinstance(tokens, str) else list(tokens)
        if len(declared(names)) < len(names):
            raise InputError(f"each id needs a name of its own, and {quote_all(names[:30])} repeats one")
        tokens = {name: id for id, name in enumerate(names)}
    ids = {token: whole_number("a token's id", id, least=0) for token, id in tokens.items()}
    for token, id in ids.items():
        if id >= vocabulary:
            raise InputError(f"the model has {vocabulary} ids, and {quote(token)} would be id {id}")
    return dict(sorted(ids.items(), key=lambda pair: pair[1]))


def start_id(bos: int | str | None, ids: Mapping[str, int], vocabulary: float = inf) -> int | None:
    """`bos` is an id, a token or `none`."""
    if bos is None or bos is False or bos == "none":
        return None
    if isinstance(bos, str):
        bos = int(bos) if bos.isdecimal() else ids.get(bos, bos)
    if isinstance(bos, str) or whole_number("bos", bos, least=0) >= vocabulary:
        below = f" below {vocabulary}" * (vocabulary < inf)
        raise InputError(f"bos must be an id{below}, one of --tokens, or none; not {bos!r}")
    return int(bos)
