"""Pairs with windows, periods, many counts or many tokens, drawn from a seed. No test uses them.

Each kind is two ways to write one language. Its *slip* is the same pair with one constant moved by 1.
"""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import count, islice, pairwise
from random import Random

from families import Case
from fresh_pairs import Texts, as_case, mutant

import crasp

# A constant, and not a digit of a token or of a line's name.
_CONSTANT = re.compile(r'(?<![\w"])\d+')


def hard_cases(seed: int) -> Iterator[Case]:
    rng = Random(seed)
    for kinds in _windows, _periods, _many_counts, _many_tokens, _resized:
        for name, (tokens, left, right) in kinds(rng):
            yield as_case(name, (tokens, left, right))._replace(must_prove_shortest=True)
            if constants := list(_CONSTANT.finditer(right)):
                spot = rng.choice(constants)
                # A period's remainder must stay below its modulus.
                step = -1 if right[spot.end() :].startswith(")") and int(spot[0]) > 1 else 1
                slip = f"{right[: spot.start()]}{int(spot[0]) + step}{right[spot.end() :]}"
                if not re.search(r"period\(2, 2\)", slip):
                    yield as_case(f"{name}_slip", (tokens, left, slip))._replace(must_prove_shortest=True)


def nested_cases(seed: int, pairs: int = 100) -> Iterator[Case]:
    """`plus` programs with 8 to 12 nested comparisons and constants near 1,000, against a slip of each."""
    rng = Random(seed)
    drawn = (as_case("", mutant(rng, is_signed=False, constants=(500, 1500))) for _ in count())
    # Half of the slips are in a line that the output does not use.
    unlike = (case for case in drawn if crasp.parse(case.left).output is not crasp.parse(case.right).output)
    return (case._replace(name=f"nested_{number}") for number, case in enumerate(islice(unlike, pairs), 1))


def _size(rng: Random, low: int, high: int) -> int:
    return round(low * (high / low) ** rng.random())


def _all(parts: Iterable[str]) -> str:
    return " && ".join(parts)


def _any(parts: Iterable[str]) -> str:
    return f"({' || '.join(parts)})"


def _how_many(parts: Iterable[str]) -> str:
    return " + ".join(f"(1 if {part} else 0)" for part in parts)


def _last(formula: str, width: int) -> str:
    """How often the formula held at the last `width` positions."""
    return f"(#({formula}) - #ago({formula}, {width}))"


def _windows(rng: Random) -> Iterator[tuple[str, Texts]]:
    a, b, c = '"a"', '"b"', '"c"'
    n = _size(rng, 15, 80)
    yield "recent", ("ab", _any(f"ago({a}, {i})" for i in range(n)), f"{_last(a, n)} >= 1")
    n = _size(rng, 15, 80)
    run = _all(f"ago({a}, {i})" for i in range(n))
    yield "no_long_run", ("abc", f"historically(!({run}))", f"historically({_last(a, n)} < {n})")
    n, m = _size(rng, 15, 400), _size(rng, 15, 400)
    parts = f'#"a" - #ago("a", {n}) + #ago("a", {n}) - #ago(ago("a", {n}), {m})'
    yield "two_windows", ("ab", f"{parts} >= {n}", f"{_last(a, n + m)} >= {n}")
    n = _size(rng, 15, 400)
    lead = f"#true >= {n} && {_last(a, n)} > {_last(b, n)}"
    yield "local_majority", ("ab", lead, f"#true >= {n} && 2 * {_last(a, n)} > {n}")
    n = _size(rng, 15, 400)
    others = f"#true >= {n} && {_last(b, n)} + {_last(c, n)} <= {n // 3}"
    yield "local_share", ("abc", others, f"#true >= {n} && {_last(a, n)} >= {n - n // 3}")
    n = _size(rng, 15, 400)
    answered = f'historically(ago("a", {n}) -> "b")'
    yield "answered", ("abc", answered, f'#("b" && ago("a", {n})) == #ago("a", {n})')
    n = _size(rng, 15, 400)
    repeats = f'historically(#true > {n} -> ("a" <-> ago("a", {n})))'
    yield "repeating", ("ab", repeats, f'#("a" && ago("b", {n})) + #("b" && ago("a", {n})) == 0')
    n = _size(rng, 15, 400)
    was = f'ago(previously("a" && previously("b")), {n})'
    yield "long_ago", ("abc", was, f'#(ago("a", {n}) && #ago("b", {n}) >= 1 && #true > 0) >= 1 && {was}')
    n = _size(rng, 15, 400)
    d = 'd = #"a" - #"b"\n'
    yield "old_height", ("ab", f"{d}ago(d >= 5, {n})", f"{d}d - {_last(a, n)} + {_last(b, n)} >= 5")
    n = _size(rng, 15, 200)
    sparse = f'historically("a" -> {_last(a, n)} <= 1)'
    yield "sparse", ("ab", sparse, f"historically({_last(a, n)} <= 1)")


def _periods(rng: Random) -> Iterator[tuple[str, Texts]]:
    m, n = _size(rng, 3, 12), _size(rng, 20, 10**6)
    classes = " + ".join(f'#("a" && period({m}, {r}))' for r in range(m))
    yield "classes", ("abc", f"{classes} >= {n}", f'#"a" >= {n}')
    m, n = _size(rng, 3, 500), _size(rng, 20, 10**6)
    yield "ticks", ("ab", f"#period({m}, 0) >= {n}", f"#true > {m * (n - 1)}")
    m = _size(rng, 3, 100)
    both = f"period({m}, 1) && period({m + 1}, 1)"
    yield "two_clocks", ("ab", f'#({both} && "a") >= 7', f'#(period({m * (m + 1)}, 1) && "a") >= 7')
    m = _size(rng, 3, 200)
    marked = f'historically("a" <-> period({m}, 0))'
    yield "marked", ("ab", marked, f'historically(0 <= {m} * #"a" - #true < {m})')
    m, n = _size(rng, 3, 60), _size(rng, 15, 300)
    late = f'#(ago(period({m}, 0), {n}) && "a") >= {n}'
    yield "late_clock", ("ab", late, f'#(period({m}, {n % m}) && #true > {n} && "a") >= {n}')
    p, q = rng.sample([2, 3, 4, 5, 7], 2)
    n = _size(rng, 20, 10**5)
    quota = f'#("a" && period({p}, 0)) >= {n} && #("b" && period({q}, 1)) >= {n}'
    yield "quotas", ("abc", quota, f'{quota} && #"a" + #"b" >= {2 * n}')
    n = _size(rng, 20, 10**4)
    even = 'historically(period(2, 1) -> #"a" == #"b")'
    yield "pairs", ("ab", f'{even} && #"a" >= {n}', f'historically(-1 <= #"a" - #"b" <= 1) && #"a" >= {n}')


def _many_counts(rng: Random) -> Iterator[tuple[str, Texts]]:
    def brackets(most: int) -> tuple[list[str], list[str]]:
        pairs = range(_size(rng, 3, most))
        return [f"{x}{i}" for i in pairs for x in "oc"], [f'(#"o{i}" - #"c{i}")' for i in pairs]

    tokens, depths = brackets(16)
    safe = _all(f"historically({d} >= 0)" for d in depths)
    closed = _all(f"{d} == 0" for d in depths)
    yield "closed_in_total", (tokens, f"{safe} && {closed}", f"{safe} && {' + '.join(depths)} <= 0")
    tokens, depths = brackets(16)
    safe = _all(f"historically({d} >= 0)" for d in depths)
    guarded = _all(f'("c{i}" -> {d} >= 0)' for i, d in enumerate(depths))
    yield "checked_on_closing", (tokens, safe, f"historically({guarded})")
    (tokens, depths), n = brackets(12), _size(rng, 3, 40)
    safe = _all(f"historically({d} >= 0)" for d in depths)
    shallow = f"{safe} && historically({' + '.join(depths)} <= {n})"
    yield "shallow", (tokens, shallow, f"{shallow} && {_all(f'historically({d} <= {n})' for d in depths)}")
    (tokens, depths), n = brackets(12), _size(rng, 3, 40)
    within = _all(f"historically(0 <= {d} <= {n})" for d in depths)
    avoids = _all(f"#({d} == -1) + #({d} == {n + 1}) == 0" for d in depths)
    yield "never_out", (tokens, within, avoids)
    tokens = [f"t{i}" for i in range(_size(rng, 4, 16))]
    ballot = _all(f'historically(#"{x}" >= #"{y}")' for x, y in pairwise(tokens))
    ends = f'historically(#"{tokens[0]}" >= #"{tokens[-1]}" + 0)'
    yield "ballot", (tokens, ballot, f"{ballot} && {ends}")


def _many_tokens(rng: Random) -> Iterator[tuple[str, Texts]]:
    def alphabet(most: int) -> tuple[list[str], list[str]]:
        tokens = [f"t{i}" for i in range(_size(rng, 20, most))]
        return tokens, [f'"{token}"' for token in tokens]

    tokens, ts = alphabet(200)
    seen = _how_many(f"#{t} >= 1" for t in ts)
    new = _any(f"{t} && !previously({t})" for t in ts)
    yield "distinct", (tokens, f"{seen} >= {len(ts) // 2}", f"#{new} >= {len(ts) // 2}")
    tokens, ts = alphabet(200)
    once = _all(f"#{t} == 1" for t in ts)
    yield "permutation", (tokens, once, f"{_all(f'#{t} >= 1' for t in ts)} && #true <= {len(ts)}")
    tokens, ts = alphabet(200)
    yield (
        "repeat",
        (tokens, _any(f"{t} && previously({t})" for t in ts), _any(f"{t} && #{t} >= 2" for t in ts)),
    )
    tokens, ts = alphabet(200)
    doubled = _any(f"{t} && ago({t}, 1)" for t in ts)
    yield "no_double", (tokens, f"historically(!{doubled})", _all(f"#({t} && ago({t}, 1)) == 0" for t in ts))
    tokens, ts = alphabet(100)
    steps = list(pairwise(ts))
    after = _all(f"({y} -> previously({x}))" for x, y in steps)
    counts = _all(f"(#{y} >= 1 -> #{x} >= 1)" for x, y in steps)
    yield "in_order", (tokens, f"historically({after})", f"historically({counts})")
    tokens, ts = alphabet(100)
    first = _any(f"{t} && previously({t} && #true == 1)" for t in ts)
    same = _all(f"({t} -> #({t} && !previously(true)) >= 1)" for t in ts)
    yield "like_the_first", (tokens, first, f"{same} && #true >= 2")
    (tokens, ts), n = alphabet(100), _size(rng, 2, 50)
    few = _all(f"#{t} <= {n}" for t in ts)
    yield "rationed", (tokens, few, f"historically({_all(f'({t} -> #{t} <= {n})' for t in ts)})")
    (tokens, ts), n = alphabet(60), _size(rng, 5, 40)
    echo = _any(f"{t} && ago({t}, {n})" for t in ts)
    yield "echoed", (tokens, echo, f"#true > {n} && {_all(f'({t} -> ago({t}, {n}))' for t in ts)}")


def _resized(rng: Random) -> Iterator[tuple[str, Texts]]:
    """The kinds of hard_pairs.jsonl at other sizes. Where two programs differ, so do these."""
    a, b, d = '"a"', '"b"', 'd = #"a" - #"b"\n'
    n = _size(rng, 10, 130)
    spelled = _how_many(f"ago({a}, {i})" for i in range(n))
    yield "two_ways", ("ab", *(f"historically({total} <= {n // 2})" for total in (spelled, _last(a, n))))
    n = _size(rng, 20, 2000)
    yield "longer", ("ab", f"{_last(a, n)} >= {n // 2}", f"{_last(a, n + 1)} >= {n // 2}")
    n = _size(rng, 20, 5000)
    yield "any_token", ("ab", f"ago({a}, {n}) || ago({b}, {n})", f"#true > {n}")
    n = _size(rng, 10, 500)
    yield "old_dyck", ("ab", f"{d}ago(historically(d >= 0), {n})", f"{d}#true > {n} && #ago(d < 0, {n}) == 0")
    n = _size(rng, 10, 100)
    echo = f'#true >= {2 * n} && historically(#true <= {n} || ("a" <-> ago("b", {n}))) && #"a" == #"b"'
    yield "echo", ("ab", "false", echo)
    m = _size(rng, 3, 30)
    leads = _all(f'#("a" && period({m}, {r})) > #("b" && period({m}, {r}))' for r in range(m))
    yield "interleaved", ("ab", leads, f'{leads} && (#"a" - #"b" > {m} || #"b" < {m})')
    pairs, n = range(_size(rng, 3, 16)), _size(rng, 5, 40)
    dyck = _all(f'historically(0 <= #"o{i}" - #"c{i}" <= {{0}}) && #"o{i}" == #"c{i}"' for i in pairs)
    yield "deeper", ([f"{x}{i}" for i in pairs for x in "oc"], dyck.format(n), dyck.format(n + 1))
    tokens = [f"t{i}" for i in range(_size(rng, 20, 400))]
    ts = [f'"{token}"' for token in tokens]
    never_again = f"historically({_all(f'!({t} && previously({t}))' for t in ts)})"
    yield "no_repeat", (tokens, never_again, _all(f"#{t} <= 1" for t in ts))
    tokens = [f"t{i}" for i in range(_size(rng, 20, 150))]
    first, *others = (f'#"{token}"' for token in tokens)
    most = reduce(lambda rest, count: f"max({count}, {rest})", reversed(others))
    yield "plurality", (tokens, _all(f"{first} > {other}" for other in others), f"{first} > {most} + 0")
    tokens = [f"t{i}" for i in range(_size(rng, 20, 200))]
    ts = [f'"{token}"' for token in tokens]
    descents = [(t, _any(ts[i:])) for i, t in enumerate(ts[:-1], 1)]
    forms = (
        _all(f"!({t} && {back.format(x)})" for t, x in descents) for back in ("previously{}", "ago({}, 1)")
    )
    yield "sorted", (tokens, *(f"historically({form})" for form in forms))
