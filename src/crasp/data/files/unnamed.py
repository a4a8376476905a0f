"""Finding the words and labels of a table whose header, if it has one, does not name them."""

from itertools import takewhile

from crasp.data.files.columns import NAMES, VERDICTS
from crasp.data.files.literals import LIST_START
from crasp.data.files.tables import Row, Table
from crasp.errors import InputError

# These are both labels and names of a column.
_VERDICT_NAMES = ("accept", "accepted", "reject", "rejected")
# So many rows show which column is which, unless they tie.
_TELLING_ROWS = 1000


def has_word_and_label(cells: list[str]) -> bool:
    cells = [cell for cell in cells if cell]
    if len(cells) != 2 or (_names(cells, NAMES["word"]) and _names(cells, _VERDICT_NAMES + NAMES["label"])):
        return False
    return _is_label(*cells) or _is_label(cells[1], cells[0])


def labelled_rows(table: Table) -> tuple[list[Row], int, int]:
    """The rows of data, the column of their words, and that of their labels."""
    above = list(takewhile(lambda row: not has_word_and_label(row.cells), table.rows))
    rows = table.rows[len(above) :]
    if not rows:
        raise InputError(
            f"{table.origin} has no rows of a word and a label: give it two columns, or a header such as "
            "word,label, or pair it with a file of labels (NAME_src.txt and NAME_tgt.txt)"
        )
    _refuse_header_without_word(above, rows, table.origin)
    if not (above and len(above[-1].cells) == len(rows[0].cells)):
        rows = _below_column_numbers(rows, table.origin)
    word, label = _word_and_label_columns(rows, table.origin)
    if above:
        # A title or a header has other letters than the words. Any other row above them is data gone wrong.
        letters = set("".join(row.cell(word) for row in rows))
        rows = [row for row in above if any(cell and letters >= set(cell) for cell in row.cells)] + rows
    width = max(word, label) + 1
    for row in rows:
        if len(row.cells) > width:
            raise InputError(f"{table.origin}:{row.line}: expected two cells, a word and a label")
    return rows, word, label


def _is_label(cell: str, word: str) -> bool:
    return cell.casefold() in VERDICTS or (
        0 < len(cell) == len(word) and not cell.strip("01 ") and cell.count(" ") == word.count(" ")
    )


def _names(cells: list[str], names: tuple[str, ...]) -> bool:
    return any(cell.casefold() in names for cell in cells)


def _refuse_header_without_word(above: list[Row], rows: list[Row], origin: str) -> None:
    """Under a header such as `label,note`, the other column need not hold words."""
    others = (cell.casefold() for row in rows[1:] for cell in row.cells)
    # A first row with `accepted` is a header if no other row spells its label so.
    is_header = (
        len(rows) > 1
        and _names(rows[0].cells, _VERDICT_NAMES)
        and not any(cell.startswith(_VERDICT_NAMES) for cell in others)
    )
    for line, cells in rows[:1] if is_header else above[-1:]:
        names = [cell.casefold() for cell in cells if cell]
        is_labelled = is_header or _names(names, NAMES["label"])
        if len(names) == 2 and names != ["x", "y"] and is_labelled and not _names(names, NAMES["word"]):
            raise InputError(f"{origin}:{line}: this header has no column of words: name that column word")


def _below_column_numbers(rows: list[Row], origin: str) -> list[Row]:
    """pandas heads columns that have no names `0,1`, which is also a word and a label."""
    line, cells = rows[0]
    if cells not in (["0", "1"], ["", "0", "1"]):
        return rows
    below = [row for row in rows if row.cells != cells]
    if not cells[0] and any(row.cells[0] for row in below):
        # The first column is the frame's index.
        return [Row(row.line, row.cells[1:]) for row in below]
    word, label = _word_and_label_columns(rows, origin)
    words = [row.cell(word) for row in below]
    has_digits = any(map(str.isdigit, "".join(words))) and not any(map(LIST_START.match, words))
    if has_digits and any(row.cell(label)[:1].isdigit() for row in below):
        raise InputError(
            f"{origin}:{line}: 0,1 may be a data frame's header, or a word and its label: "
            "put a header such as word,label in its place, or above it"
        )
    return below


def _word_and_label_columns(rows: list[Row], origin: str) -> tuple[int, int]:
    filled = ([place for place, cell in enumerate(row.cells) if cell] for row in rows)
    left, right = next((places for places in filled if len(places) == 2), (0, 1))

    def fit(part: list[Row], word: int, label: int) -> tuple[int, int]:
        cells = [(row.cell(label), row.cell(word)) for row in part]
        return sum(_is_label(*pair) for pair in cells), sum(cell.casefold() in VERDICTS for cell, _ in cells)

    for part in (rows[:: len(rows) // _TELLING_ROWS + 1], rows):
        usual, swapped = fit(part, left, right), fit(part, right, left)
        if usual != swapped:
            return (left, right) if usual > swapped else (right, left)
    raise InputError(f"{origin}: either column could hold the labels: add a header such as word,label")
