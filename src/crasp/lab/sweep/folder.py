"""A sweep's files: a record for each finished run, and the tables."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crasp.errors import InputError
from crasp.files import StrPath, write_text
from crasp.lab.sweep.jobs import Cells, Trained
from crasp.lab.train.library.saving import write_folder
from crasp.transformer.fixed.model import Transformer

VERSION = 1


class Folder:
    """A record is written after its model, and both atomically, so a kill spoils nothing."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        try:
            (self.path / "runs").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    def read(self, key: str) -> Cells | None:
        file = self.path / "runs" / f"{key}.json"
        if not file.exists():
            return None
        try:
            record: Cells = json.loads(file.read_bytes())
            version = record.pop("version")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{file} is damaged: delete it, and that run will be repeated") from None
        if version != VERSION:
            raise InputError(f"{file} has format version {version}, and this crasp reads version {VERSION}")
        return record

    def write(self, key: str, record: Cells) -> None:
        write_text(self.path / "runs" / f"{key}.json", json.dumps({"version": VERSION, **record}) + "\n")

    def write_run(self, key: str, record: Cells, model: Trained) -> Cells:
        """The record as it is stored, with the name of its model."""
        if isinstance(model, Transformer):
            model.save(self.path / (name := f"runs/{key}.safetensors"))
        else:
            write_folder(self.path / (name := f"runs/{key}"), model)
        self.write(key, record := record | {"model": name})
        return record

    def write_table(self, name: str, rows: Sequence[Cells]) -> Path:
        text = io.StringIO()
        cells = ([_cell(row[column]) for column in rows[0]] for row in rows)
        csv.writer(text, lineterminator="\n").writerows([rows[0], *cells])
        write_text(self.path / name, text.getvalue())
        return self.path / name


def _cell(value: Any) -> Any:
    # A spreadsheet would compute these.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
