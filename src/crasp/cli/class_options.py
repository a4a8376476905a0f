"""The options that pick a class of programs, for `bound` and `learn`."""

import click

from crasp.cli.options import stacked

# Gives the command `fragment`, `size`, `precision` and `depth`, each None unless it is set.
class_options = stacked(
    click.option(
        "--fragment",
        type=click.Choice(["tl", "plus", "full", "extended"], case_sensitive=False),
        help="The class holds only programs of this fragment.",
    ),
    click.option("--size", metavar="N", type=click.IntRange(1), help="The class's largest size."),
    click.option("--precision", metavar="BITS", type=click.IntRange(0), help="The most bits in a constant."),
    click.option("--depth", metavar="N", type=click.IntRange(0), help="The deepest nesting of counts."),
)
