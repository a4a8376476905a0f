"""Measures, against a count made on plain trees."""

import random
from collections import Counter

import pytest

import crasp

LEAVES = [('"a"',), ('"b"',), ("true",)]
RELATIONS = ["<", "<=", "==", ">=", ">"]


def random_tree(rng, lines=5):
    """A tuple of a form, its constants, and its operands. Later ones reuse earlier ones."""
    pool = list(LEAVES)
    for _ in range(lines):
        form = rng.choice(["!", "&&", "||", "previously", "historically", "ago", "period", *RELATIONS])
        operands = rng.sample(sorted(set(pool), key=str), 2 if form in ("&&", "||") else 1)
        constants = {"ago": (rng.randint(0, 9),), "period": (rng.randint(4, 9), rng.randint(0, 3))}.get(
            form, ()
        )
        if form in RELATIONS:
            operands = rng.sample(sorted(set(pool), key=str), rng.randint(1, 3))
            constants = (rng.randint(-9, 40), *rng.choices([1, 1, 1, 2, 5, -1, -4], k=len(operands)))
        pool.append((form, constants, *([] if form == "period" else operands)))
    return pool[-1]


def text_of(tree):
    if tree in LEAVES:
        return tree[0]
    form, constants, *operands = tree
    texts = [f"({text_of(operand)})" for operand in operands]
    if form in RELATIONS:
        total = " + ".join(f"{weight} * #{text}" for weight, text in zip(constants[1:], texts, strict=True))
        return f"{total} {form} {constants[0]}"
    if form in ("&&", "||"):
        return form.join(texts)
    return f"{form}({', '.join([*texts, *map(str, constants)])})"


def parts_of(tree):
    return {tree}.union(*map(parts_of, tree[2:]))


def depth_of(tree):
    return (tree[0] in ("previously", "historically", "ago", *RELATIONS)) + max(
        map(depth_of, tree[2:]), default=0
    )


def written_bits(part):
    paid = part[1] if part[0] not in RELATIONS else [part[1][0], *(w for w in part[1][1:] if abs(w) != 1)]
    return [len(f"{abs(constant):b}") for constant in paid]


def test_random_trees():
    for seed in range(1000):
        tree = random_tree(random.Random(seed))
        parts = parts_of(tree) - set(LEAVES)
        comparisons = [part[1][1:] for part in parts if part[0] in RELATIONS]
        uses = Counter(operand for part in parts for operand in part[2:])
        size = sum(1 + sum(written_bits(part)) for part in parts)
        size += sum(len(weights) + len(weights) - 1 for weights in comparisons)
        size += sum(times for operand, times in uses.items() if operand in LEAVES or times > 1)
        fragment = "plus" if comparisons else "tl"
        fragment = "full" if any(min(weights) < 0 < max(weights) for weights in comparisons) else fragment
        fragment = "extended" if any(part[0] in ("ago", "period") for part in parts) else fragment
        found = crasp.info(text_of(tree))
        assert (found.size, found.depth, found.fragment) == (size, depth_of(tree), fragment), text_of(tree)
        assert found.girth == max(map(len, comparisons), default=0)
        assert found.precision == max((bits for part in parts for bits in written_bits(part)), default=0)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ('"a"', 1),
        ('#"a" >= 5', 6),
        ('#"a" > #"b"', 7),
        ('#"a" + 3 >= 8', 6),
        ('#"a" + #"a" >= 5', 8),
        ('x = previously("a")\nx && !x', 6),
        ('previously("a") && !previously("a")', 6),
        ('d = #"a" - #"b"\n0 <= d <= 4', 17),
        ('unused = #"b" > 100\n"a"', 1),
    ],
)
def test_sizes(text, size):
    assert crasp.info(text).size == size


@pytest.mark.parametrize(
    ("sugar", "expanded"),
    [
        ('#"a" != 2', '!(#"a" == 2)'),
        ('"a" -> "b"', '!"a" || "b"'),
        ('previously("a") <-> "b"', 'previously("a") && "b" || !previously("a") && !"b"'),
        ('(#"a" if "b" else #"b") >= 2', '"b" && #"a" >= 2 || !"b" && #"b" >= 2'),
        ('min(#"a", #"b") >= 2', 'c = #"a" <= #"b"\nc && #"a" >= 2 || !c && #"b" >= 2'),
    ],
)
def test_sugar_costs_what_it_expands_to(sugar, expanded):
    assert crasp.info(sugar) == crasp.info(expanded)


@pytest.mark.parametrize(
    ("text", "regulated", "decomposed"),
    [
        ('#("a" && #"b" >= 1) >= 2', True, True),
        ('"a" && #"b" >= 1', False, True),
        ('#"a" > 1', True, False),
        ('#"a" + #"b" >= 1', True, False),
    ],
)
def test_regulated_and_decomposed(text, regulated, decomposed):
    found = crasp.info(text)
    assert (found.regulated, found.decomposed) == (regulated, decomposed)


def test_too_many_conditionals_leave_only_the_size_unknown():
    found = crasp.info(" + ".join(f'({2**n} if #"a" > {n} else 0)' for n in range(30)) + ' > #"b"')
    assert (found.size, found.depth, found.fragment) == (None, 1, "plus")
