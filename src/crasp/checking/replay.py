"""A second opinion on a failure, from the model's own library."""

from typing import NamedTuple

from crasp.checking.evidence import Question
from crasp.logic.words import Word

# The library holds all attention scores at once: 130 MB for each head at this length.
MAX_REPLAYED_TOKENS = 4096


class Replay(NamedTuple):
    """Whether the word fails."""

    in_float64: bool
    in_own_dtype: bool


def replay(question: Question, word: Word | None) -> Replay | None:
    """None where the word is too long."""
    if word is None or word.length > MAX_REPLAYED_TOKENS:
        return None
    posed, labels = question.posed, question.labels_on(word)
    ids, library = posed.ids_of(question.codes_of(word)), posed.model.library
    margins = (posed.readout.margins(each.last_logits(ids), labels) for each in (library.precise, library))
    return Replay(*(bool(margin[0] <= 0) for margin in margins))
