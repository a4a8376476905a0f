"""Tables of two columns, words and labels in either order, whose header does not name them or is missing."""

from itertools import takewhile

from crasp.data.files.columns import NAMES, VERDICTS
from crasp.data.files.printed_lists import LIST_START
from crasp.data.files.tables import FIRST_LINES, SEPARATORS, NumberedLine, TableRow, cells_of, split_rows
from crasp.errors import InputError

# These are both labels and names of a column.
_VERDICT_NAMES = ("accept", "accepted", "reject", "rejected")
# So many rows show which column is which, unless they tie. Counting all would double the time of reading.
_TELLING_ROWS = 1000


def has_word_and_label(cells: list[str]) -> bool:
    cells = [cell for cell in cells if cell]
    is_header = _names(cells, NAMES["word"]) and _names(cells, (*_VERDICT_NAMES, *NAMES["label"], "n"))
    if len(cells) != 2 or is_header or _is_x_y(cells):
        return False
    return _is_label(*cells) or _is_label(cells[1], cells[0])


def words_and_labels(lines: list[NumberedLine], origin: str) -> list[tuple[int, str, str]]:
    """Each row's line, word and label. The separator is the one that gives most early rows both."""
    early = [line for _, line in lines[:FIRST_LINES]]
    separator = max(SEPARATORS + " ", key=lambda s: sum(has_word_and_label(cells_of(t, s)) for t in early))
    rows = list(split_rows(lines, separator, origin))
    above = list(takewhile(lambda row: not has_word_and_label(row.cells), rows))
    if not (rows := rows[len(above) :]):
        raise InputError(
            f"{origin} has no rows of a word and a label: give it two columns, or a header such as "
            "word,label, or pair it with a file of labels (NAME_src.txt and NAME_tgt.txt)"
        )
    _refuse_header_without_word(above, rows, origin)
    if not (above and len(above[-1].cells) == len(rows[0].cells)):
        rows = _below_column_numbers(rows, origin)
    word, label = _word_and_label_columns(rows, origin)
    if above:
        # A title or a header has other letters than the words. Any other row above them is data gone wrong.
        letters = set("".join(row.cell(word) for row in rows))
        if _is_x_y(above[-1].cells):
            if "x" in letters and any(row.cell(label).casefold() in ("y", "n") for row in rows):
                raise InputError(
                    f"{origin}:{above[-1].line}: x,y may be a header, or a word and its label: "
                    "put a header such as word,label in its place, or above it"
                )
            above.pop()
        rows = [row for row in above if any(cell and letters >= set(cell) for cell in row.cells)] + rows
    if wide := next((row for row in rows if len(row.cells) > max(word, label) + 1), None):
        raise InputError(f"{origin}:{wide.line}: expected two cells, a word and a label")
    return [(row.line, row.cell(word), row.cell(label)) for row in rows]


def _is_x_y(cells: list[str]) -> bool:
    return [cell.casefold() for cell in cells if cell] == ["x", "y"]


def _is_label(cell: str, word: str) -> bool:
    is_run = not cell.strip("01 ") or not cell.strip("yn ")
    return cell.casefold() in VERDICTS or (
        0 < len(cell) == len(word) and is_run and cell.count(" ") == word.count(" ")
    )


def _names(cells: list[str], names: tuple[str, ...]) -> bool:
    return any(cell.casefold() in names for cell in cells)


def _refuse_header_without_word(above: list[TableRow], rows: list[TableRow], origin: str) -> None:
    """Under a header such as `label,note`, the other column need not hold words."""
    others = (cell.casefold() for row in rows[1:] for cell in row.cells)
    # A first row with `accepted` is a header if no other row spells its label so.
    is_header = len(rows) > 1 and _names(rows[0].cells, _VERDICT_NAMES)
    is_header = is_header and not any(cell.startswith(_VERDICT_NAMES) for cell in others)
    for line, cells in rows[:1] if is_header else above[-1:]:
        names = [cell.casefold() for cell in cells if cell]
        is_labelled = is_header or _names(names, NAMES["label"])
        if len(names) == 2 and not _is_x_y(names) and is_labelled and not _names(names, NAMES["word"]):
            raise InputError(f"{origin}:{line}: this header has no column of words: name that column word")


def _below_column_numbers(rows: list[TableRow], origin: str) -> list[TableRow]:
    """pandas heads columns that have no names `0,1`, which is also a word and a label."""
    line, cells = rows[0]
    if cells not in (["0", "1"], ["", "0", "1"]):
        return rows
    below = [row for row in rows if row.cells != cells]
    if not cells[0] and any(row.cells[0] for row in below):
        # The first column is the frame's index.
        return [TableRow(row.line, row.cells[1:]) for row in below]
    word, label = _word_and_label_columns(rows, origin)
    words = [row.cell(word) for row in below]
    has_digits = any(map(str.isdigit, "".join(words))) and not any(map(LIST_START.match, words))
    if has_digits and any(row.cell(label)[:1].isdigit() for row in below):
        raise InputError(
            f"{origin}:{line}: 0,1 may be a data frame's header, or a word and its label: "
            "put a header such as word,label in its place, or above it"
        )
    return below


def _word_and_label_columns(rows: list[TableRow], origin: str) -> tuple[int, int]:
    filled = ([place for place, cell in enumerate(row.cells) if cell] for row in rows)
    left, right = next((places for places in filled if len(places) == 2), (0, 1))

    def fit(part: list[TableRow], word: int, label: int) -> tuple[int, int]:
        cells = [(row.cell(label), row.cell(word)) for row in part]
        return sum(_is_label(*pair) for pair in cells), sum(cell.casefold() in VERDICTS for cell, _ in cells)

    for part in (rows[:: len(rows) // _TELLING_ROWS + 1], rows):
        usual, swapped = fit(part, left, right), fit(part, right, left)
        if usual != swapped:
            return (left, right) if usual > swapped else (right, left)
    raise InputError(f"{origin}: either column could hold the labels: add a header such as word,label")
