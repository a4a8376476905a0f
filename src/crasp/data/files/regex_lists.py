"""A file of regexes: one a line, or a table with a `regex` column and perhaps an `alphabet` column."""

import re
from collections.abc import Iterable

from crasp.automata.regular import Regular
from crasp.data.files.tables import NumberedLine, TableRow, possible_headers, read_lines, split_rows
from crasp.errors import InputError
from crasp.files import StrPath, origin_of

_HEADERS = ("regex", "regexes", "regexp", "pattern", "regular expression", "regular_expression")
_OTHER_SUFFIXES = (".att", ".dot", ".gv", ".cr", ".crasp", ".json", ".jsonl", ".py")
# Almost any line is a regex, so a list without a header is known by what it does not look like.
_PLAIN_WORD = re.compile(r"[\w\s,;#$<>-]*")
_LABELLED = re.compile(
    r".*[\s,;](true|false|yes|no|[yntf01+-]|-1|accept(ed)?|reject(ed)?|label)", re.IGNORECASE
)


class RegexList:
    def __init__(self, path: StrPath) -> None:
        if str(path).lower().endswith(_OTHER_SUFFIXES):
            raise InputError(
                f"{path} is not a list of regexes: a program or an automaton goes without --file"
            )
        lines, self.origin, self._header = read_lines(path), origin_of(path), list[str]()
        self._is_spreadsheet = self.origin.lower().endswith((".csv", ".tsv"))
        rows: Iterable[TableRow] = map(self._one_cell, lines)
        if found := next(possible_headers(lines, _HEADERS), None):
            place, separator, header = found
            first, *below = lines[place:]
            self._header = header[: len(next(split_rows([first], separator, self.origin)).cells)]
            rows = split_rows(below, separator, self.origin) if header[1:] else map(self._one_cell, below)
        # A list copied from Markdown keeps its fences.
        self.rows = [
            row for row in rows if "".join(row.cells).strip(",;") and not row.cell(0).startswith("```")
        ]
        if not self.rows:
            raise InputError(f"{self.origin} holds no regexes")
        texts = [row.cells[0] for row in self.rows if not self._header]
        is_labelled = len(texts) > 1 and all(map(_LABELLED.fullmatch, texts))
        if is_labelled or (texts and all(map(_PLAIN_WORD.fullmatch, texts))):
            raise InputError(
                f"{self.origin} looks like {'labelled words' if is_labelled else 'words or numbers'}, and "
                "no header calls a column regex\nhint: learn and run --check read data; "
                "if these are regexes, put the line  regex  above them"
            )

    def pattern(self, row: TableRow) -> str:
        column = next((self._header.index(name) for name in _HEADERS if name in self._header), 0)
        return row.cell(column).removeprefix("re:")

    def read(self, row: TableRow, *, plus_is_union: bool) -> tuple[Regular, list[str] | None]:
        """The row's language, and any alphabet. `abc`, `a b c` and `a,b,c` are three tokens."""
        # A separator read as a token, or the reverse, would give the answer for another regex.
        if not self._header:
            outside_brackets = re.sub(r"""\{[^}]*}|\[[^]]*]|"[^"]*"|'[^']*'|\\.""", "", row.cells[0])
            if re.search("[,;\t]" if self._is_spreadsheet else "\t", outside_brackets):
                raise InputError("this row has several columns, and no header calls one of them regex")
        elif len(row.cells) > len(self._header):
            raise InputError(
                "this row has more cells than the header: put quotes around a cell with a separator"
            )
        regular = Regular.from_pattern(
            self.pattern(row), plus_is_union=plus_is_union, origin=self.origin, line=row.line
        )
        alphabet = row.cell(self._header.index("alphabet")) if "alphabet" in self._header else ""
        tokens = re.findall(r"[^\s,;]+", alphabet)
        is_run_together = len(tokens) == 1 and tokens[0] not in regular.mentioned
        return regular, list(tokens[0]) if is_run_together else tokens or None

    def _one_cell(self, line: NumberedLine) -> TableRow:
        """The whole line, commas and all. Only a spreadsheet's file has quotes around it to remove."""
        text = line[1].strip()
        is_quoted = self._is_spreadsheet and re.fullmatch(r'"(?:[^"]|"")*+"', text)
        return TableRow(line[0], [text[1:-1].replace('""', '"').strip() if is_quoted else text])
