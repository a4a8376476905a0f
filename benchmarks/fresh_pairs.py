"""Pairs of the kinds in pairs.jsonl, with sizes and constants drawn from a seed. No test uses them.

Their answers are not known beforehand, so the suite checks the tools against each other.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import count
from random import Random
from string import ascii_lowercase

from families import NOT_KNOWN, Case

import crasp

# The tokens and the two programs.
Texts = tuple[Sequence[str], str, str]


def fresh_cases(seed: int) -> Iterator[Case]:
    """Each kind at a small, a middling and a large size, and twenty mutants."""
    rng = Random(seed)
    pairs = [
        (f"{kind}_{size}", texts)
        for size, (low, high) in enumerate([(3, 12), (12, 100), (100, 10_000)], 1)
        for kind, texts in _kinds(
            rng, round(low * (high / low) ** rng.random()), rng.randint(2, 2 + 3 * size)
        )
    ]
    pairs += [(f"mutant_{number}", mutant(rng, is_signed=number > 14)) for number in range(1, 21)]
    return (as_case(name, texts) for name, texts in pairs)


def as_case(name: str, texts: Texts) -> Case:
    tokens, *programs = texts
    left, right = (f"alphabet {' '.join(map(json.dumps, tokens))}\n{text}\n" for text in programs)
    fragment = crasp.info(left).fragment
    return Case(name, fragment, NOT_KNOWN, fragment != "full", left, right)


def _kinds(rng: Random, n: int, k: int) -> Iterator[tuple[str, Texts]]:
    """`n` is the size of the constants, and `k` the number of tokens or stages."""
    letters, slip, height = ascii_lowercase[:k], rng.randint(0, 1), 'd = #"a" - #"b"\n'
    counts = [f'#"{letter}"' for letter in letters]
    yield "exactly", ("ab", f'#"a" == {n}', f'#"a" >= {n}')
    enough = " && ".join(f"{total} >= {n}" for total in counts)
    yield "all_letters", (letters, enough, f"{enough} && #true != {k * n + rng.randint(0, 5)}")
    too_many = " || ".join(f"{total} > {n}" for total in counts)
    yield "pigeonhole", (letters, too_many, f"{too_many} || #true > {k * n - slip}")
    coins = " + ".join(f"{rng.randint(5, 40)} * {total}" for total in counts[:5])
    yield "coins", (letters[:5], f"{coins} == {rng.randint(10 * n, 30 * n)}", "false")
    blocks = min(n, 200)
    by_counts, by_time = (
        "\n".join(['s0 = "a"', *(f's{i + 1} = "{"ba"[i % 2]}" && {step.format(i)}' for i in range(last))])
        + f"\n#s{last} >= 1"
        for step, last in [("#s{} >= 1", blocks), ("previously(s{})", blocks + 2 * slip)]
    )
    yield "blocks", ("ab", by_counts, by_time)
    stages = "\n".join(["s0 = true", *(f's{i + 1} = #("{"ab"[i % 2]}" && s{i}) >= {n}' for i in range(k))])
    yield "stages", ("ab", stages, f"{stages} + 1")
    yield "delayed", ("ab", f'#("a" && #"a" > {n}) >= {n}', f'#"a" >= {2 * n + slip}')
    depth = min(n, 1000)
    yield "unrolled", ("ab", f'#"a" >= {depth + slip}', crasp.convert(f'#"a" >= {depth}', "tl").text)
    weighted = f'{rng.randint(2, 4)} * #"a" + {rng.randint(3, 7)} * #"b" >= {min(5 * n, 2000)}'
    yield "decomposed", ("abc", weighted, crasp.convert(weighted, "decomposed").text)
    share, whole = (part := rng.randint(1, n)), part + rng.randint(1, n)
    nearby = f'{3 * whole + 1} * #"a" > {3 * share} * #true'
    yield "ratio", ("ab", f'{whole} * #"a" > {share} * #true', nearby)
    leads = " && ".join(f'#"a" >= {total}' for total in counts[1:])
    yield "plurality", (letters, leads, f'{leads} && {k} * #"a" >= #true')
    never_out = f'#("b" && 2 * #"b" > #true) + #("a" && #"a" > #"b" + {n + slip}) == 0 && 2 * #"a" == #true'
    yield "dyck", ("ab", f"{height}historically(0 <= d <= {n}) && d == 0", never_out)
    heights = [f'#"{ascii_lowercase[2 * i]}" - #"{ascii_lowercase[2 * i + 1]}"' for i in range(k)]
    safe = [f"historically({depth} >= 0)" for depth in heights]
    each_closed = " && ".join([*safe, *(f"{depth} == 0" for depth in heights)])
    all_closed = " && ".join([*safe[slip:], f"{' + '.join(heights)} == 0"])
    yield "shuffled_dyck", (ascii_lowercase[: 2 * k], each_closed, all_closed)
    yield "lead", ("ab", f"{height}d >= {n}", f"{height}d >= {n} && #(d == {rng.randint(1, n)}) >= 1")
    swings = (f"s{i + 1} = #(s{i} && {'-' * (i % 2)}d >= {n}) >= 1" for i in range(k))
    yield "swings", ("ab", height + "\n".join(["s0 = true", *swings]), "false")
    product = crasp.diophantine(f"x*y = z, x = {n}, y = {k}").program
    yield "product", (product.alphabet, str(product).partition("\n")[2], "false")


def mutant(rng: Random, *, is_signed: bool, constants: tuple[int, int] = (2, 12)) -> Texts:
    """Nested comparisons, and the same with one constant raised by 1."""
    letters = rng.choice(["ab", "abc"])
    names = [f'"{letter}"' for letter in letters]

    def counted() -> str:
        first, second = (rng.choice(["", "!"]) + rng.choice(pool) for pool in (names[-3:], names))
        return f"{rng.randint(1, 3)} * #({first} {rng.choice(['&&', '||'])} {second})"

    lines, numbers = [], count()
    for _ in range(rng.randint(4, 6) if is_signed else rng.randint(8, 12)):
        total = rng.choice("+-" if is_signed else "+").join(counted() for _ in range(rng.randint(1, 2)))
        names.append(f"p{next(numbers)}")
        lines.append(f"{names[-1]} = {total} {rng.choice(['>', '>=', '<=', '=='])} {rng.randint(*constants)}")
    output = f'{names[-1]} && !{names[-2]} || {names[-3]} && "a"'
    changed = rng.randrange(len(lines) // 2)
    mutated = [line + " + 1" * (place == changed) for place, line in enumerate(lines)]
    return letters, "\n".join([*lines, output]), "\n".join([*mutated, output])
