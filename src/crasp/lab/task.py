from crasp.lab.coded import CodedInput as Task  # noqa: F401
from crasp.lab.coded import Codes, last_positions, mixed_words, padded  # noqa: F401
