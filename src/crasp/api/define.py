"""Which regular languages programs can define, and automata as results."""

from typing import TYPE_CHECKING

from crasp.api.inputs import Alphabet, Source, load_tasks, load_together
from crasp.automata.definition import Definition, definition_of
from crasp.automata.regular import minimal_dfa
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget

if TYPE_CHECKING:
    from automata.fa.dfa import DFA


def define(
    source: Source,
    *,
    positions: bool = False,
    end_marker: bool = False,
    classify: bool = False,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Definition:
    """The smallest fragment that defines a regular language, with a program or the reason why there is none.

    `source` is a regex, an automaton, or a program, task or model with finitely many states. `positions`
    allows `ago` and `period`. With `end_marker` the verdict is read at an extra final token, not at the
    word's last. With `classify` only the fragment is found.
    """
    (task,), tokens = load_tasks(source, alphabet=alphabet)
    return definition_of(
        task, tokens, Budget(timeout, memory), positions=positions, end_marker=end_marker, classify=classify
    )


def to_dfa(
    source: Source,
    *,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> "DFA":
    """The minimal complete automata-lib DFA of any input with finitely many states.

    An open alphabet's stand-in is the symbol `<other>`. Raises `LimitError` if the states do not close.
    """
    (language,), tokens = load_together(source, alphabet=alphabet)
    return minimal_dfa(language, tokens, Budget(timeout, memory)).to_automata_lib(tokens)
