"""Rows with the labels of just one output, which is what a program can be learned from."""

from collections.abc import Iterator, Sequence
from itertools import chain

from crasp.data.dataset import Dataset, LabelledWord
from crasp.errors import InputError
from crasp.logic.alphabet import OTHER, Tokens, quote, quote_some
from crasp.logic.task_program import end_name


def with_verdicts(datasets: Sequence[Dataset], output: str | None, tokens: Tokens | None) -> list[Dataset]:
    """Every row gets `labels`: its verdicts, or whether `output` holds, with None outside the domain.

    An output is a name in a position's set, a class or a state, or a flag. Flags are named after the tokens
    and then `end`, if there are so many, and otherwise numbered from 1.
    """
    if output is not None:
        datasets = [d.next_symbols.checked() if d.next_symbols else d for d in datasets]
    elif all(row.labels for dataset in datasets for row in dataset.rows):
        return list(datasets)
    rows = [row for dataset in datasets for row in dataset.rows]
    seen = tokens or sorted(set(chain.from_iterable(row.word for row in rows)), key=lambda t: (t is None, t))
    named = [token for token in seen if token is not None]
    named.append(end_name(named))
    names = {name or OTHER for row in rows for held in set(_held(row, named)) for name in held or ()}
    names.update(named[-1] for row in rows if row.following and row.labels)
    if output is None or output not in names:
        origin, line = next(((d.origin, r.line) for d in datasets for r in d.rows if not r.labels), ("", 0))
        has = (
            f"the outputs that hold in it are {quote_some(sorted(names))}"
            if names
            else "it has only verdicts"
        )
        if output is None:
            raise InputError(f"{origin}:{line}: this data has no verdicts, and {has}: pick one with --output")
        raise InputError(f"the output {quote(output)} holds nowhere in the data: {has}")
    return [dataset._replace(rows=list(_picked(dataset, output, named))) for dataset in datasets]


def _picked(dataset: Dataset, output: str, named: list[str]) -> Iterator[LabelledWord]:
    for row in dataset.rows:
        if row.following and output == named[-1] and row.labels:
            yield row
        elif held := _held(row, named):
            yield row._replace(labels=tuple(None if names is None else output in names for names in held))
        else:
            raise InputError(
                f"{dataset.origin}:{row.line}: this row has a verdict, and no outputs to pick from"
            )


def _held(row: LabelledWord, named: list[str]) -> Sequence[Tokens | None]:
    """The outputs that hold at each position."""
    if row.flags:
        width = len((groups := row.flag_groups())[0])
        names = named if len(named) - width in (0, 1) else list(map(str, range(1, width + 1)))
        return [tuple(name for name, flag in zip(names, flags, strict=False) if flag) for flags in groups]
    return row.outputs or row.following or [(name,) for name in row.classes or row.states]
