"""What `crasp run --check` does."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import crasp
from crasp.cli.options import NO, YES, finish

if TYPE_CHECKING:
    from crasp.machine.reader import Language


def check_files(
    language: "Language", paths: Sequence[str], *, alphabet: list[str] | None, as_json: bool
) -> NoReturn:
    """Prints the audit. Only wrong labels fail it: repeats and overlap may be meant."""
    audit = crasp.check(language, paths, alphabet=alphabet)
    finish(audit, as_json=as_json, status=NO if audit.wrong_labels else YES)
