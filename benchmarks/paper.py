"""The paper's claims, reproduced as tables and plots."""

import argparse
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate
from math import comb, isqrt, log10
from pathlib import Path

from harness import print_table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import crasp
from crasp.translate.rewriting import spell_amount

Row = list[object]

# Longer words are not searched for but built from their solution and run, or only measured.
LONGEST_SEARCHED = 1000
LONGEST_RUN = 10**6


def shortest(answer: crasp.Answer) -> int:
    assert answer.shortest, answer
    return answer.witness.length


def witness_lengths() -> Iterator[Row]:
    for bits in (1, 2, 4, 8, 16, 24, 32, 40, 48):
        n = 2**bits - 1
        exactly = f'#"a" == {n}'
        threshold, neighbour = f'#"a" >= {n}', f'#"a" > {n}'
        yield [
            n,
            crasp.info(exactly).size,
            shortest(crasp.witness(exactly)),
            shortest(crasp.diff(threshold, neighbour)),
        ]


def translation_sizes() -> Iterator[Row]:
    for girth, widths in ((1, range(2, 15, 3)), (2, range(2, 12, 3)), (3, range(2, 7, 2))):
        for bits in widths:
            bound = 2**bits - 1
            formula = sum(map(crasp.count, "abc"[1:girth]), crasp.count("a")) >= bound
            all_tuples = (bound + 1) ** girth - comb(bound - 1 + girth, girth)
            sizes = [
                crasp.convert(formula, form).program.measures.size for form in ("cr", "decomposed", "tl")
            ]
            yield [girth, bound, all_tuples, comb(bound + girth - 1, girth - 1), *sizes]


def least_pell_solution(d: int) -> tuple[int, int]:
    """The first convergent of the continued fraction of √d that solves x² − d·y² = 1."""
    offset, divisor, digit = 0, 1, isqrt(d)
    (x_before, x), (y_before, y) = (1, digit), (0, 1)
    while x * x - d * y * y != 1:
        offset = divisor * digit - offset
        divisor = (d - offset * offset) // divisor
        digit = (isqrt(d) + offset) // divisor
        x_before, x, y_before, y = x, digit * x + x_before, y, digit * y + y_before
    return x, y


def enormous_words() -> Iterator[tuple[str, int, int, int, str]]:
    """Each solution has one word, which grows with every variable: the least solution has the shortest."""
    cases = []
    for d in (2, 5, 10, 13, 29, 61, 109, 661):
        x, y = least_pell_solution(d)
        cases.append(("Pell", d, [f"x^2 - {d}y^2 = 1", "y = t + 1"], {"x": x, "y": y, "t": y - 1}))
    for n in range(1, 9):
        equations = ["x0 = 2", *(f"x{k + 1} = x{k}^2" for k in range(n))]
        cases.append(("squaring", n, equations, {f"x{k}": 2**2**k for k in range(n + 1)}))
    for family, parameter, equations, solution in cases:
        result = crasp.diophantine(equations)
        length = result.word_length(solution)
        assert result.program.measures.depth == 2
        if length <= LONGEST_SEARCHED:
            assert shortest(crasp.witness(result.program)) == length
            check = "found by search"
        elif length <= LONGEST_RUN:
            assert crasp.run(result.program, result.encode(solution))
            check = "run"
        else:
            check = "computed"
        yield family, parameter, result.program.measures.size, length, check


def draw_witnesses(axes: Axes, rows: list[Row]) -> None:
    axes.semilogy([row[1] for row in rows], [row[2] for row in rows], "o-", base=2)
    axes.set(title='Proposition 4.6: #"a" == n', xlabel="program size", ylabel="shortest word")


def draw_translations(axes: Axes, rows: list[Row]) -> None:
    for girth, colour in zip((1, 2, 3), ("C0", "C1", "C2"), strict=True):
        sizes, decomposed, tl = zip(*(row[4:] for row in rows if row[0] == girth), strict=True)
        axes.semilogy(sizes, tl, "o-", color=colour, label=f"tl, girth {girth}")
        axes.semilogy(sizes, decomposed, ".:", color=colour, label=f"decomposed, girth {girth}")
    axes.set(
        title="Lemma 4.2 and Proposition 4.4", xlabel="size of the plus program", ylabel="size of the result"
    )
    axes.legend(fontsize="small")


def draw_enormous_words(axes: Axes, rows: list[tuple[str, int, int, int, str]]) -> None:
    for family, style in (("Pell", "o"), ("squaring", "s-")):
        points = [(size, log10(length)) for name, _, size, length, _ in rows if name == family]
        axes.plot(*zip(*points, strict=True), style, label=family)
    axes.set(
        title="Theorem 3.1: depth 2", xlabel="program size", ylabel="digits in the shortest word's length"
    )
    axes.legend()


def draw_figure_1(axes: Axes) -> None:
    """A word is a path: right for a, up for b. An inner formula holds below its line."""
    member, depth, edge = crasp.ChenMember({Fraction(2, 5): 2, Fraction(3, 5): 1}, 2), 2, 10
    axes.fill_between(
        [0, depth, edge], [0, 0, edge - depth], [0, depth, edge], alpha=0.15, label=f"D$_{depth}$"
    )
    for number, slope in enumerate(member.weights, 1):
        label = f"$\\ell_{number}$: {slope.denominator}·#a = {slope.numerator}·#⊤"
        axes.axline((0, 0), slope=float(1 / slope - 1), color=f"C{number}", label=label)
    words = ["ab" * member.precision + ending for ending in ("abab", "baaa")]
    assert len(set(crasp.run(member.program, words))) == 1
    assert crasp.run(crasp.dyck(depth), words) == [True, False]
    for word, style in zip(words, ("k-", "C3--"), strict=True):
        path = ([0, *accumulate(int(token == letter) for token in word)] for letter in "ab")
        axes.plot(*path, style, label=f"$(ab)^{member.precision}\\,{word[-4:]}$")
    axes.set(title="Figure 1 and Theorem A.4", xlabel="#a", ylabel="#b", xlim=(0, edge), ylim=(0, edge))
    axes.set_aspect("equal")
    axes.legend(fontsize="small", loc="upper left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "docs" / "images" / "paper.png"
    parser.add_argument("--plot", type=Path, default=default, help="where to save the plots")
    options = parser.parse_args()
    witnesses, translations, enormous = (
        list(witness_lengths()),
        list(translation_sizes()),
        list(enormous_words()),
    )
    print_table(
        "Witness length against program size (Proposition 4.6, Theorem 4.7)",
        ["n", 'Size of `#"a" == n`', "Its shortest word", 'Shortest word between `#"a" >= n` and `#"a" > n`'],
        witnesses,
    )
    print_table(
        'Translating `#"a" + #"b" + … >= k` (Lemma 4.2, Proposition 4.4)',
        ["Girth", "k", "Tuples in the paper's S", "Minimal tuples", "Size", "`decomposed`", "`tl`"],
        translations,
    )
    print_table(
        "Depth-2 programs with enormous shortest words (Theorem 3.1)",
        ["Family", "d or n", "Size", "Shortest word", "Evidence"],
        ([*row[:3], spell_amount(row[3]), row[4]] for row in enormous),
    )
    figure = Figure(figsize=(10, 8.5), layout="constrained")
    first, second, third, fourth = figure.subplots(2, 2).flat
    draw_witnesses(first, witnesses)
    draw_translations(second, translations)
    draw_enormous_words(third, enormous)
    draw_figure_1(fourth)
    options.plot.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
