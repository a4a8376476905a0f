"""The formal languages on which length generalization is tested.

A language is a program where one exists, and otherwise a regex. Each draws accepted words, uniformly among
those of the length unless it says otherwise.
"""

from itertools import accumulate, pairwise
from random import Random
from string import ascii_lowercase

from crasp.automata.regular import Regular
from crasp.errors import InputError
from crasp.logic.builder import all_of, count, historically, previously, token
from crasp.logic.formula import TRUE, Formula, Node
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.machine.task import Task
from crasp.syntax.programs import ProgramText
from crasp.tasks.catalogue.drawn import DrawnLanguage, shuffled


def tomita_1() -> Task:
    """1*."""
    return _program("01", 'historically("1")')


def tomita_2() -> Task:
    """(10)*."""
    return _program("01", 'lead = #"1" - #"0"; historically(0 <= lead <= 1) && lead == 0')


def tomita_3() -> Task:
    """No odd run of 0s straight after an odd run of 1s."""
    return DrawnLanguage(_regex("01", "0*((11)+0+|1(11)*(00)+)*1*"))


def tomita_4() -> Task:
    """No 000."""
    return _program("01", 'historically(!("0" && ago("0", 1) && ago("0", 2)))')


def tomita_5() -> Task:
    """Even numbers of 0s and of 1s."""
    return DrawnLanguage(_regex("01", "(00|11|(01|10)(00|11)*(01|10))*"))


def tomita_6() -> Task:
    """The numbers of 0s and of 1s are equal modulo 3."""
    return DrawnLanguage(_regex("01", "(0(01)*(1|00)|1(10)*(0|11))*"))


def tomita_7() -> Task:
    """0*1*0*1*."""
    return _program("01", 'historically(!("0" && previously("1" && previously("0" && previously("1")))))')


def bounded_dyck(*, depth: int = 4) -> Task:
    """Balanced brackets, nested at most this deep; a opens and b closes."""
    return _program("ab", f'depth = #"a" - #"b"; historically(0 <= depth <= {depth}) && depth == 0')


def aa_star() -> Task:
    """(aa)*."""
    return _program("a", 'historically("a") && period(2, 1)')


def aaaa_star() -> Task:
    """(aaaa)*."""
    return _program("a", 'historically("a") && period(4, 3)')


def abab_star() -> Task:
    """(abab)*."""
    return _program("ab", 'historically("a" && period(2, 0) || "b" && period(2, 1)) && period(4, 3)')


def abcde() -> Task:
    """a+b+c+d+e+."""
    pairs = pairwise("abcde")
    in_order = " && ".join(f'("{y}" -> #"{x}" >= 1) && ("{x}" -> #"{y}" == 0)' for x, y in pairs)
    return _program("abcde", f'historically({in_order}) && "e"')


def ab_d_bc() -> Task:
    """[ab]*d[bc]*."""
    return _program("abcd", 'historically(("a" -> #"d" == 0) && ("c" -> #"d" >= 1)) && #"d" == 1')


def zero_then_twos() -> Task:
    """[012]*02*."""
    return DrawnLanguage(_regex("012", "[012]*02*"))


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

    return DrawnLanguage(_regex("wri01", "(w0(i[01]|r0)*|w1(i[01]|r1)*)+"), draw)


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


def _program(letters: str, text: str) -> Task:
    alphabet = " ".join(f'"{letter}"' for letter in letters)
    program = ProgramText(f"alphabet {alphabet}\n{text}", "<catalogue>").program(None)
    assert isinstance(program, Program)
    return DrawnLanguage(program)


def _regex(letters: str, pattern: str) -> Regular:
    """Over exactly these tokens."""
    regular, tokens = Regular.from_pattern(pattern), (*letters, None)
    codes = {name: code for code, name in enumerate(tokens)}
    return Regular(
        regular.reader(tokens),
        codes,
        matches_empty=regular.matches_empty,
        alphabet=tuple(letters),
        reading=regular.reading,
    )
