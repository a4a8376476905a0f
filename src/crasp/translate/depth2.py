"""Any program as one of depth at most 2 over a larger alphabet (Proposition C.1)."""

from typing import Any

from crasp.budget import Budget
from crasp.logic.alphabet import Token, Tokens
from crasp.logic.builder import all_of, any_of, historically, iff
from crasp.logic.formula import DEEPENING, Node, Op, walk
from crasp.logic.words import spell_token
from crasp.translate.rewriting import AnyProgram, check_size, roots_of, spell_amount, with_roots


def to_depth2(program: AnyProgram, tokens: Tokens, budget: Budget) -> tuple[AnyProgram, dict[str, Token]]:
    """The new program, and the old token that each of its tokens stands for.

    A new token is an old one and a guess at the truth of each deeply nested operand, and the program checks
    the guesses. So the map is a bijection between the accepted words. Depth 2 or less needs no guess.
    """
    nodes = list(walk(*roots_of(program)))
    guessed = _nested_operands(nodes)
    if not guessed:
        return program, {token: token for token in tokens if token is not None}
    letters = len(tokens) << len(guessed)
    cause = f"{len(guessed):,} nested operands need an alphabet of {spell_amount(letters)} tokens"
    check_size("depth2", letters * (len(guessed) + 2) + 2 * len(nodes), cause)

    guesses = [f"{number:0{len(guessed)}b}" for number in range(1 << len(guessed))]
    names = {token: [f"{spell_token(token)}:{guess}" for guess in guesses] for token in tokens}
    projection = {name: token for token in tokens for name in names[token]}
    reads_guess = {
        operand: any_of(name for name in projection if name[place - len(guessed)] == "1")
        for place, operand in budget.paced(enumerate(guessed))
    }
    lines: dict[str, Node] = {f"guess_{place}": bit for place, bit in enumerate(reads_guess.values(), 1)}
    images: dict[Node, Any] = {}
    for node in budget.paced(nodes):
        if node.op is Op.TOKEN:
            images[node] = lines[f"is_{node.value}"] = any_of(names[node.value])
        elif node.op in DEEPENING and node.args[0] in reads_guess:
            images[node] = node.with_args([reads_guess[node.args[0]]])
        else:
            images[node] = node.with_args(images[arg] for arg in node.args)
    lines |= {f"truth_{place}": images[operand] for place, operand in enumerate(guessed, 1)}
    checks: list[Any] = [historically(iff(bit, images[operand])) for operand, bit in reads_guess.items()]
    # A task checks the guesses in its domain.
    first, *others = (images[root] for root in roots_of(program))
    first = all_of([first, *checks])
    lines |= {} if others else {"out": first}
    return with_roots(program, [first, *others], alphabet=projection, lines=lines), projection


def _nested_operands(nodes: list[Node]) -> list[Node]:
    """The operands that have depth themselves and lie inside another operand, innermost first.

    The paper also guesses the outermost operands. They can stay, and each halves the alphabet by staying.
    """
    deep: set[Node] = set()
    for node in nodes:
        if node.op in DEEPENING or not deep.isdisjoint(node.args):
            deep.add(node)
    inner = set(walk(*(node.args[0] for node in nodes if node.op in DEEPENING)))
    operands = (node.args[0] for node in nodes if node.op in DEEPENING and node in inner)
    return list(dict.fromkeys(operand for operand in operands if operand in deep))
