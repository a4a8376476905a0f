"""What every parser raises inside itself, where the name of the text is not known."""

from crasp.errors import ParseError


class Mistake(Exception):
    """An offset into the text, a cause and a hint."""

    def placed(self, text: str, origin: str, first_line: int = 1) -> ParseError:
        offset, cause, hint = self.args
        return ParseError.at(text, offset, cause, origin=origin, hint=hint, first_line=first_line)
