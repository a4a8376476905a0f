"""Checking labelled words against an input."""

from crasp.api.inputs import Alphabet, Source, load_tasks
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, seldom_collecting
from crasp.data.audit import Audit, audit
from crasp.data.files.reading import Data, LabelFiles, read_data
from crasp.data.labels import Labeller


@seldom_collecting()
def check(
    source: Source,
    data: Data,
    *,
    labels: LabelFiles = None,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Audit:
    """Finds wrong labels, repeated rows, words that files share, and what no row shows of the input.

    `data` is a file, a FLaRe folder, several of these, a `Sample`, or words with their labels as pairs or a
    mapping. `labels` names, for each file of words, the file that labels it line by line; `NAME_src.txt`
    finds `NAME_tgt.txt` by itself. The limits apply to the searches that states and next tokens need.
    """
    (task,), tokens = load_tasks(source, alphabet=alphabet)
    datasets = read_data(data, labels, tokens=tokens, need_labels=False)
    return audit(datasets, Labeller(task, tokens, Budget(timeout, memory)))
