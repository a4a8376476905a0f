"""The measures of an input."""

from dataclasses import asdict, fields

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.logic.program import Program
from crasp.results.info import Info as Info


def info(source: Source, *, alphabet: Alphabet = None) -> Info:
    """Size, depth, precision, girth, fragment and alphabet. An open alphabet ends in None."""
    (language,), tokens = load_together(source, alphabet=alphabet)
    facts = asdict(language.measures) if isinstance(language, Program) else language.describe(tokens)
    measures = {name.name: facts.pop(name.name) for name in fields(Info) if name.name in facts}
    return Info(tokens, details=facts, **measures)
