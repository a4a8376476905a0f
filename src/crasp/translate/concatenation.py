"""Joining regulated programs with a separator (Lemma 3.5)."""

from collections.abc import Sequence

from crasp.errors import InputError, UnsupportedError
from crasp.logic.alphabet import Tokens, closed_alphabet, quote
from crasp.logic.builder import all_of, count, token
from crasp.logic.connectives import conjoin
from crasp.logic.desugar import temporal_as_counts
from crasp.logic.formula import Formula, Node, Op, rewritten
from crasp.logic.program import Program
from crasp.translate.rewriting import refuse_position_calls


def concatenate(programs: Sequence[Program], tokens: Tokens, separator: str) -> Program:
    """Accepts one block for each program, in order, with `separator` between them.

    An empty block is accepted if its program holds with all counts at zero.
    """
    if not programs:
        raise InputError("concatenation needs at least one program")
    if separator in tokens:
        raise InputError(f"the separator {quote(separator)} is a token of the programs: choose another")
    blocks: dict[str, Formula] = {}
    for place, program in enumerate(programs):
        refuse_position_calls(program, "concatenation")
        if not program.measures.regulated:
            raise UnsupportedError(
                f"concatenation needs regulated programs, but program {place + 1} has a token outside "
                "every count and `historically`"
            )
        in_block = (count(separator) == place) & ~token(separator)
        blocks[f"block_{place + 1}"] = _counting_only(in_block, program.output)
    output = all_of([*blocks.values(), count(separator) == len(programs) - 1])
    closed = closed_alphabet(tokens)
    return Program(output, alphabet=closed and (*closed, separator), lines={**blocks, "out": output})


def _counting_only(guard: Formula, formula: Formula) -> Formula:
    """Counts stand still after their block, so the word's last position still sees the block's verdict."""

    def guarded(node: Node) -> Node:
        return count(conjoin([guard, node.args[0]])) if node.op is Op.COUNT else node

    return rewritten(rewritten(formula, temporal_as_counts), guarded)
