"""Files of words, a word a line, read as a stream: memory stays small however long the file or a line is."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from crasp.errors import ParseError
from crasp.files import StrPath, open_text, origin_of
from crasp.logic.alphabet import OTHER, Token, Tokens
from crasp.syntax.codes import Batch, CodedRun, Coding, Words
from crasp.syntax.mistakes import Mistake
from crasp.syntax.words import STRING, has_spaces, is_compressed, syntax_of

# A longer line is read in parts. Its first part must show whether it has spaces and powers.
MAX_WHOLE_LINE = 1_000_000

_CHUNK_BYTES = 1 << 20
_LOOKAHEAD = len(OTHER)
_BLOCK = rf'\((?:{STRING}|[^")]++)*+\)'
_WHOLE_TOKENS = {
    # By whether the word is compressed, and whether it is split into characters.
    (False, False): re.compile(rf'(?:(?:{STRING}|[^\s"]++)*+\s++)*+'),
    (False, True): re.compile(rf'(?:(?>{STRING}|{OTHER}|[^"])(?=.{{{_LOOKAHEAD}}}))*+'),
    (True, False): re.compile(rf'(?:(?:{STRING}|{_BLOCK}|[^\s"(]++)*+\s++)*+'),
    (True, True): re.compile(
        rf'(?:(?>{STRING}|{_BLOCK}|{OTHER}|[^"(])(?:\^[0-9]++)?+(?=.{{{_LOOKAHEAD}}}))*+'
    ),
}


def read_words(path: StrPath, tokens: Tokens) -> Iterator[Words]:
    """The words of a file, or for `-` of standard input, as soon as their lines arrive."""
    return _Lines(_chunks(path), tokens, origin_of(path)).words()


def word_lines(lines: Iterable[str], tokens: Tokens, first: int = 1) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    is_comment = syntax_of(tokens).is_comment
    numbered = enumerate(lines, first)
    return ((n, line) for n, line in numbered if line.strip() and not ("//" in line and is_comment(line)))


def typed_words(texts: Iterable[tuple[int, str]], coding: Coding, origin: str) -> Iterator[Words]:
    """The word in each numbered text. The words before a mistake come out before it is raised."""
    syntax = syntax_of(coding.tokens)
    plain: list[Token] = []
    lengths: list[int] = []
    for number, text in texts:
        try:
            if not is_compressed(text) and (tokens := syntax.split(text, syntax.splits_characters(text))):
                plain += tokens
                lengths.append(len(tokens))
                continue
            if lengths:
                yield Batch(coding.codes(plain), lengths)
                plain, lengths = [], []
            yield coding.runs(syntax.runs(text))
        except Mistake as mistake:
            if lengths:
                yield Batch(coding.codes(plain), lengths)
            raise mistake.placed(text, origin, number) from None
    if lengths:
        yield Batch(coding.codes(plain), lengths)


def _chunks(path: StrPath) -> Iterator[str]:
    """Text that ends in a newline. A text file's own `read` would wait for a full chunk from a pipe."""
    with open_text(path) as file:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(file.encoding)(), translate=True)
        buffer: Any = file.buffer
        while raw := buffer.read1(_CHUNK_BYTES):
            yield decoder.decode(raw)
        yield decoder.decode(b"", final=True) + "\n"


class _Lines:
    def __init__(self, chunks: Iterator[str], tokens: Tokens, origin: str) -> None:
        self.chunks, self.origin = chunks, origin
        self.syntax, self.coding = syntax_of(tokens), Coding(tokens)
        # The text that has arrived but is not yet read, and the line that it starts in.
        self.pending, self.line = "", 1

    def words(self) -> Iterator[Words]:
        while True:
            whole, newline, self.pending = self.pending.rpartition("\n")
            if newline:
                yield from self._whole_lines(whole)
                self.line += whole.count("\n") + 1
            if len(self.pending) > MAX_WHOLE_LINE and not self.pending.isspace():
                if self.syntax.is_comment(self.pending):
                    self.pending = "//… …"
                else:
                    yield self._long_line()
            elif (chunk := next(self.chunks, None)) is not None:
                self.pending += chunk
            else:
                return

    def _whole_lines(self, text: str) -> Iterator[Words]:
        if batch := self.coding.plain_lines(text):
            return iter([batch] if batch.lengths else [])
        return typed_words(
            word_lines(text.split("\n"), self.coding.tokens, self.line), self.coding, self.origin
        )

    def _long_line(self) -> Iterator[CodedRun]:
        text = self.pending.lstrip()
        column = len(self.pending) - len(text)
        first = _without_open_quote(text)
        compressed, by_character = is_compressed(first), self.syntax.splits_characters(first)
        while True:
            text, ends, self.pending = text.partition("\n")
            try:
                cut = len(text) if ends else _whole_tokens(text, compressed, by_character)
                _check_style(text if ends else _without_open_quote(text), compressed, by_character)
                if len(text) - cut > MAX_WHOLE_LINE:
                    cause = f"this token or block is longer than the limit of {MAX_WHOLE_LINE:,} characters"
                    raise Mistake(cut, cause, "check its quotes and brackets, and put spaces between tokens")
                runs = self._part(text[:cut], compressed, by_character)
            except Mistake as mistake:
                offset, cause, hint = mistake.args
                error = ParseError(f"{self.origin}:{self.line}:{column + offset + 1}: {cause}\nhint: {hint}")
                error.line, error.column = self.line, column + offset + 1
                raise error from None
            yield from runs
            if ends:
                self.line += 1
                return
            text, column = text[cut:] + next(self.chunks), column + cut

    def _part(self, text: str, compressed: bool, by_character: bool) -> list[CodedRun]:
        if compressed:
            return self.coding.runs(self.syntax.powers(text, by_character))
        if batch := self.coding.plain_lines(text, spaced=not by_character):
            return [(batch.codes, 1)] if batch.lengths else []
        return self.coding.runs([(tuple(self.syntax.split(text, by_character)), 1)])


def _without_open_quote(text: str) -> str:
    """`text` up to a quote that closes only in a later part."""
    return _matched(re.compile(rf'(?:{STRING}|[^"]++)*+'), text) if '"' in text else text


def _whole_tokens(text: str, compressed: bool, by_character: bool) -> int:
    """The length of a start of `text` that reads the same whatever follows."""
    if by_character:
        text = text.rstrip()
    if compressed or '"' in text or (by_character and "<" in text):
        return len(_matched(_WHOLE_TOKENS[compressed, by_character], text))
    if by_character:
        return max(0, len(text) - 1)
    return len(text) if not text or text[-1].isspace() else len(text) - len(text.rsplit(maxsplit=1)[-1])


def _check_style(text: str, compressed: bool, by_character: bool) -> None:
    """What was read so far would have meant something else, had the line's style been known."""
    hint = f"a line shows its spaces and powers within its first {MAX_WHOLE_LINE:,} characters"
    if by_character and has_spaces(text.rstrip()):
        raise Mistake(len(_matched(re.compile(r"\S*"), text)), "this space is the first of a long line", hint)
    if not compressed and is_compressed(text):
        raise Mistake(text.index("^"), "this power is the first of a long line", hint)


def _matched(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""
