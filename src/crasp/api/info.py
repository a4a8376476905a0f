"""The measures of an input."""

from dataclasses import fields

from crasp.api.inputs import Alphabet, Source, load_tasks
from crasp.results.info import Info as Info


def info(source: Source, *, alphabet: Alphabet = None) -> Info:
    """Size, depth, precision, girth, fragment, alphabet and outputs. An open alphabet ends in None."""
    (task,), tokens = load_tasks(source, alphabet=alphabet)
    facts = {**({} if task.is_language else {"outputs": list(task.names)}), **task.describe(tokens)}
    measures = {name.name: facts.pop(name.name) for name in fields(Info) if name.name in facts}
    return Info(tokens, details=facts, **measures)
