"""Targets and data sets for the learner's tests and benchmark."""

import random

import crasp
from crasp.data.sampling.kinds import Sampler
from crasp.logic.alphabet import joint_tokens
from crasp.logic.desugar import without_conditionals
from crasp.logic.formula import FALSE, TRUE, Formula, Op, rewrite, walk

import naive
from random_programs import random_program, random_word


def dyck(depth):
    return f'alphabet "a" "b"\nd = #"a" - #"b"\nhistorically(0 <= d <= {depth}) && d == 0'


TASKS = {
    "majority": "example:majority",
    "Dyck-1": "example:dyck",
    **{f"D_{depth}": dyck(depth) for depth in (2, 3, 4, 12)},
    "a^n b^n c^n": "example:anbncn",
    **{pattern: f"re:{pattern}" for pattern in ("a*", "(ba)*", "a*b*a*b*", "a+b+", "(aa)*")},
    "contains ab": "example:contains_ab",
    "no aaa": 'alphabet "a" "b"\nhistorically(!("a" && ago("a", 1) && ago("a", 2)))',
    **{f"subsequence {'abcdef'[:n]}": f"re:.*{'.*'.join('abcdef'[:n])}.*" for n in range(2, 7)},
}


def labelled_words(source, count=1000, longest=30, seed=0):
    """Up to 40% accepted words and 30% near misses; the rest are other rejected words."""
    language = crasp.load(source)
    sampler, lengths = Sampler(language, joint_tokens(language), seed=seed), range(1, longest + 1)
    words = [*sampler.accepted(lengths, count * 4 // 10), *sampler.near_misses(lengths, count * 3 // 10)]
    words += sampler.rejected(lengths, count - len(words))
    return list(zip(map(sampler.labeller.decode, words), sampler.labeller.verdicts(words), strict=True))


def hard_random_target(seed, fragment, sizes=range(12, 41)):
    """A random program in which no part can be made constant. Most random programs mean something tiny."""
    rng = random.Random(seed)
    letters = rng.choice(["ab", "abc"])
    words = [random_word(rng, letters, 16) for _ in range(30)]
    while True:
        program = random_program(rng, fragment, letters=letters, constants=6, closed=True)
        if program.measures.size in sizes and _is_irredundant(without_conditionals(program.output), words):
            return crasp.Program(program.output, alphabet=letters)


def _is_irredundant(formula, words):
    parts = [node for node in walk(formula) if isinstance(node, Formula) and node.op is not Op.BOOL]
    for part in parts[::-1]:
        for constant in (TRUE, FALSE):
            changed = rewrite([formula], lambda node, p=part, c=constant: c if node is p else node)[formula]
            if all(naive.values(changed, word) == naive.values(formula, word) for word in words):
                return False
    return True


def theorem_cases(count, longest=14):
    """Distinct random targets with a class in which their training length is exact and at most `longest`."""
    rng, seen = random.Random(0), set()
    words = list(naive.words("ab", 5))
    while count:
        program = random_program(rng, rng.choice(["tl", "plus", "plus"]), lines=2, constants=9, closed=True)
        behaviour = tuple(naive.accepts(program, word) for word in words)
        if not 4 <= program.measures.size <= 9 or behaviour in seen:
            continue
        seen.add(behaviour)
        options = {"fragment": program.measures.fragment, "size": program.measures.size}
        bracket = crasp.bound(program, **options)
        if bracket.exact and 2 <= bracket.lower <= longest:
            count -= 1
            yield program, options, bracket
