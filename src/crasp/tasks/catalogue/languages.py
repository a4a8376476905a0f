"""The formal languages on which length generalization is tested.

A language is a program where one exists, and otherwise a regex. Each draws accepted words, uniformly among
those of the length unless it says otherwise.
"""

from itertools import accumulate, pairwise
from random import Random
from string import ascii_lowercase
from typing import cast

from crasp.automata.regular import Regular
from crasp.errors import InputError
from crasp.logic.alphabet import quote_all
from crasp.logic.builder import all_of, count, historically, previously, token
from crasp.logic.formula import TRUE, Formula, Node
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.machine.task import Task
from crasp.syntax.programs import parse
from crasp.tasks.catalogue.drawn import DrawnLanguage, DrawWord, shuffled

_IN_ORDER = " && ".join(f'("{y}" -> #"{x}" >= 1) && ("{x}" -> #"{y}" == 0)' for x, y in pairwise("abcde"))
# The languages without parameters. Each has a description, its tokens, and its program or regex.
STATED = {
    "tomita_1": ("1*.", "01", 'historically("1")'),
    "tomita_2": ("(10)*.", "01", 'lead = #"1" - #"0"; historically(0 <= lead <= 1) && lead == 0'),
    "tomita_3": ("No odd run of 0s straight after an odd run of 1s.", "01", "re:0*((11)+0+|1(11)*(00)+)*1*"),
    "tomita_4": ("No 000.", "01", 'historically(!("0" && ago("0", 1) && ago("0", 2)))'),
    "tomita_5": ("Even numbers of 0s and of 1s.", "01", "re:(00|11|(01|10)(00|11)*(01|10))*"),
    "tomita_6": ("The numbers of 0s and of 1s are equal modulo 3.", "01", "re:(0(01)*(1|00)|1(10)*(0|11))*"),
    "tomita_7": (
        "0*1*0*1*.",
        "01",
        'historically(!("0" && previously("1" && previously("0" && previously("1")))))',
    ),
    "aa_star": ("(aa)*.", "a", 'historically("a") && period(2, 1)'),
    "aaaa_star": ("(aaaa)*.", "a", 'historically("a") && period(4, 3)'),
    "abab_star": (
        "(abab)*.",
        "ab",
        'historically("a" && period(2, 0) || "b" && period(2, 1)) && period(4, 3)',
    ),
    "abcde": ("a+b+c+d+e+.", "abcde", f'historically({_IN_ORDER}) && "e"'),
    "ab_d_bc": (
        "[ab]*d[bc]*.",
        "abcd",
        'historically(("a" -> #"d" == 0) && ("c" -> #"d" >= 1)) && #"d" == 1',
    ),
    "zero_then_twos": ("[012]*02*.", "012", "re:[012]*02*"),
}


def stated(letters: str, text: str, draw: DrawWord | None = None) -> Task:
    """A program, or a regex after `re:`, over exactly these tokens."""
    if not text.startswith("re:"):
        program = parse(f"alphabet {quote_all(letters)}\n{text}", origin="<catalogue>")
        return DrawnLanguage(cast(Program, program), draw)
    regular = Regular.from_pattern(text.removeprefix("re:"))
    return DrawnLanguage(regular.declaring(tuple(letters)), draw)


def bounded_dyck(*, depth: int = 4) -> Task:
    """Balanced brackets, nested at most this deep; a opens and b closes."""
    return stated("ab", f'depth = #"a" - #"b"; historically(0 <= depth <= {depth}) && depth == 0')


def blocks(*, k: int = 3) -> Task:
    """L_k: exactly k blocks, alternating from a."""
    # One more block would hold k alternating tokens from b on, and so would a start with b.
    lines: dict[str, Node] = {}
    ends: list[Formula] = []
    for order in ("ab", "ba"):
        chain = token(order[0])
        for place in range(1, k):
            lines[f"{order}_{place}"] = chain
            chain = token(order[place % 2]) & previously(chain)
        ends.append(chain)
    return DrawnLanguage(Program(ends[0] & historically(~ends[1]), alphabet="ab", lines=lines))


def flip_flop(*, ignore: float = 0.8) -> Task:
    """Write (w), read (r) or ignore (i), each with a bit; a read's bit is the last one written."""
    if ignore > 1:
        raise InputError("ignore is the share of ignores among the instructions, from 0 to 1")

    def draw(length: int, rng: Random) -> list[str] | None:
        if length % 2:
            return None
        word, written = list[str](), ""
        instructions = ["w", *rng.choices("wri", [1 - ignore, 1 - ignore, 2 * ignore], k=length // 2 - 1)]
        for instruction, bit in zip(instructions, rng.choices("01", k=length // 2), strict=True):
            written = bit if instruction == "w" else written
            word += instruction, written if instruction == "r" else bit
        return word

    return stated("wri01", "re:(w0(i[01]|r0)*|w1(i[01]|r1)*)+", draw)


def dyck() -> Task:
    """Balanced brackets of any depth; a opens and b closes."""
    return shuffled_dyck(pairs=1)


def shuffled_dyck(*, pairs: int = 2) -> Task:
    """Each kind of bracket (a b, c d, …) is balanced by itself."""
    if pairs > len(ascii_lowercase) // 2:
        raise InputError("shuffled_dyck has 1 to 13 pairs")
    letters = ascii_lowercase[: 2 * pairs]
    brackets = [letters[place : place + 2] for place in range(0, len(letters), 2)]
    depths = {pair: count(pair[0]) - count(pair[1]) for pair in brackets}
    lines = {f"depth_{pair}" if pairs > 1 else "depth": depth for pair, depth in depths.items()}
    is_prefix = historically(all_of(depth >= 0 for depth in depths.values()))
    is_closed = all_of(depth == 0 for depth in depths.values())
    may_follow = {t: TRUE if t == pair[0] else depth > 0 for pair, depth in depths.items() for t in pair}

    def draw(length: int, rng: Random) -> list[str] | None:
        if length % 2:
            return None
        kinds = rng.choices(brackets, k=length // 2)
        words = {pair: iter(_balanced(pair, kinds.count(pair), rng)) for pair in brackets}
        return [next(words[pair]) for pair in shuffled(2 * kinds, rng)]

    return DrawnLanguage(
        Program(is_prefix & is_closed, alphabet=letters, lines=lines),
        draw,
        TaskProgram({**may_follow, "end": is_closed}, domain=is_prefix, alphabet=letters, lines=lines),
    )


def anbncn() -> Task:
    """a^n b^n c^n."""
    a, b, c = map(count, "abc")
    is_prefix = historically(token("a") & (b == 0) | token("b") & (b <= a) | token("c") & (c <= a) & (b == a))
    may_follow = {"a": b == 0, "b": b < a, "c": (b == a) & (c < a), "end": c == a}
    return DrawnLanguage(
        Program(is_prefix & (c == a), alphabet="abc"),
        lambda length, _: None if length % 3 else sorted("abc" * (length // 3)),
        TaskProgram(may_follow, domain=is_prefix, alphabet="abc"),
    )


def _balanced(pair: str, opened: int, rng: Random) -> list[str]:
    """A uniformly random Dyck word: with a spare closing bracket, one rotation of any order is one."""
    word = shuffled([pair[0]] * opened + [pair[1]] * (opened + 1), rng)
    depths = list(accumulate(1 if bracket == pair[0] else -1 for bracket in word))
    lowest = depths.index(min(depths))
    return word[lowest + 1 :] + word[:lowest]
