"""Checking labelled words against an input."""

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget
from crasp.data.audit import Audit, audit
from crasp.data.files.reading import Data, read_data
from crasp.data.labels import Labeller
from crasp.files import StrPath


def check(
    source: Source,
    data: Data,
    *,
    labels: StrPath | None = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Audit:
    """Finds wrong labels, repeated rows, and words that files share.

    `data` is a file, several files, a `Sample`, or words with their labels as pairs or a mapping. `labels`
    names the file that labels a file of words line by line; `NAME_src.txt` finds `NAME_tgt.txt` by itself.
    The limits apply to the searches that labels with states or next tokens need.
    """
    (language,), tokens = load_together(source, alphabet=alphabet)
    datasets = read_data(data, labels, tokens=tokens, need_labels=False)
    return audit(datasets, Labeller(language, tokens, Budget(timeout, memory)))
