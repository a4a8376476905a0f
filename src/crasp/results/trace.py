"""A trace, and how it looks in a terminal, a browser and a notebook."""

import html
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

from crasp.logic.alphabet import Tokens
from crasp.logic.task_program import ACCEPT
from crasp.logic.words import spell_outputs, spell_token

_GAP = "..."
_STYLE = """<style>
.crasp-trace { overflow-x: auto; margin-bottom: 1.5em; font: 14px ui-monospace, monospace; }
.crasp-trace table { border-collapse: collapse; white-space: pre; }
.crasp-trace caption { text-align: left; font-weight: bold; padding: .3em 0; }
.crasp-trace th, .crasp-trace td { border: 1px solid #8884; padding: .2em .5em; text-align: right; }
.crasp-trace th:first-child { position: sticky; left: 0; background: Canvas; color: CanvasText; }
.crasp-trace .T { background: #2a9d5c55; }
</style>"""


@dataclass(frozen=True, repr=False)
class Trace:
    """Each named line's value at each of `positions`, which count from 0. The last line is the output.

    For a task, the last lines are its domain and the outputs in `names`.
    In a word of over 1,000 tokens, the middle of each long power is left out.
    """

    positions: tuple[int, ...]
    tokens: Tokens
    lines: dict[str, tuple[int, ...]]
    names: tuple[str, ...] = ()

    @property
    def accepted(self) -> bool:
        if self.names:
            raise AttributeError("the trace of a task has no verdict: see its outputs")
        return bool(next(reversed(self.lines.values()))[-1])

    @property
    def outputs(self) -> list[str] | None:
        """The sorted names of a task's outputs that hold at the last position, or None outside the domain."""
        if not self.names:
            return [ACCEPT] * self.accepted
        inside, *holds = [values[-1] for values in self.lines.values()][-1 - len(self.names) :]
        return sorted(compress(self.names, holds)) if inside else None

    def to_json(self) -> dict[str, Any]:
        return {
            **({"outputs": self.outputs} if self.names else {"accepted": self.accepted}),
            "positions": list(self.positions),
            "tokens": list(self.tokens),
            "lines": {name: list(values) for name, values in self.lines.items()},
        }

    def to_html(self) -> str:
        """A page that needs no other file."""
        return html_page([self])

    def table(self, width: int | None = None) -> str:
        """A text table, wrapped at `width` or else at the terminal's."""
        from rich.cells import cell_len

        names, *columns = (
            [(cell, " " * (widest - cell_len(cell))) for cell in column]
            for column in self._columns()
            for widest in [max(map(cell_len, column))]
        )
        room = (width or shutil.get_terminal_size().columns) - cell_len("".join(names[0]))
        blocks: list[list[list[tuple[str, str]]]] = []
        used = room
        for column in columns:
            needed = 2 + cell_len("".join(column[0]))
            if used + needed > room:
                blocks.append([])
                used = 0
            blocks[-1].append(column)
            used += needed
        return "\n\n".join(
            "\n".join(
                "  ".join(["".join(name), *(padding + cell for cell, padding in row)])
                for name, *row in zip(names, *block, strict=True)
            )
            for block in blocks
        )

    def __str__(self) -> str:
        return f"{self.verdict}\n{self.table()}"

    def __repr__(self) -> str:
        return f"<Trace of {len(self.lines)} lines at {len(self.positions)} positions: {self.verdict}>"

    def _repr_html_(self) -> str:
        return _STYLE + self._html_table()

    @property
    def verdict(self) -> str:
        if self.names:
            return spell_outputs(self.outputs)
        return "accept" if self.accepted else "reject"

    def _columns(self) -> Iterator[list[str]]:
        yield ["position", "token", *self.lines]
        expected = 0
        rows: list[Iterable[Any]] = [self.positions, self.tokens, *self.lines.values()]
        for position, token, *values in zip(*rows, strict=True):
            if position != expected:
                yield [_GAP] * (2 + len(values))
            yield [
                str(position),
                spell_token(token),
                *(".T"[v] if isinstance(v, bool) else str(v) for v in values),
            ]
            expected = position + 1

    def _html_table(self) -> str:
        positions, tokens, *lines = zip(*self._columns(), strict=True)
        head = ["".join(f"<th>{html.escape(cell)}</th>" for cell in row) for row in (positions, tokens)]
        body = [
            f"<th>{html.escape(name)}</th>"
            + "".join('<td class="T">T</td>' if cell == "T" else f"<td>{cell}</td>" for cell in cells)
            for name, *cells in lines
        ]
        rows = "".join(f"<tr>{row}</tr>\n" for row in head + body)
        caption = html.escape(self.verdict)
        return f'<div class="crasp-trace"><table><caption>{caption}</caption>\n{rows}</table></div>\n'


def html_page(traces: Iterable[Trace]) -> str:
    head = '<meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>crasp trace</title>'
    tables = "".join(trace._html_table() for trace in traces)
    return f'<!doctype html>\n<html lang="en"><head>{head}\n{_STYLE}</head>\n<body>\n{tables}</body></html>\n'
