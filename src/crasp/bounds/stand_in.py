"""An open alphabet ends in a stand-in for all other tokens. To a rival it is one more token, with a name."""

from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.logic.words import Word


def with_named_stand_in(tokens: Tokens) -> tuple[str, ...]:
    name = "other"
    while name in tokens:
        name += "_"
    return tuple(name if token is None else token for token in tokens)


def reopened(impostor: Program, witness: Word, tokens: Tokens) -> tuple[Program, Word]:
    """Both over `tokens` again, unless the impostor mentions the stand-in by its name."""
    name, opened = with_named_stand_in(tokens)[-1], Program(impostor.output, lines=impostor.lines)
    if None not in tokens or name in opened.mentioned:
        return impostor, witness
    runs = ((tuple(None if token == name else token for token in block), n) for block, n in witness.runs)
    return opened, Word.from_runs(runs)
