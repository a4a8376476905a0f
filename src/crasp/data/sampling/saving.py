"""Writing a sample's files as one set, which takes the place of the set that its manifest listed before."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from crasp.data.files.writing import Fields, files_of, open_replacing, write_rows
from crasp.errors import InputError
from crasp.files import unfinished_path

# The lock is held only while files are renamed, so one that stays this long was left by a killed writer.
_LOCK_SECONDS = 10.0


def save_set(
    target: Path,
    format: str,
    parts: dict[str, Iterable[Fields]],
    manifest: dict[str, Any],
    inputs: Sequence[Path],
    is_finished: bool,
) -> list[Path]:
    """Writes each part's rows, with its key after the target's stem, and the manifest. Gives the paths.

    No file of `inputs` is replaced or removed, and none at all by a set that is not finished.
    """

    def names(base: Path, endings: Iterable[str] = parts) -> list[Path]:
        return [file for ending in endings for file in files_of(base.with_stem(base.stem + ending), format)]

    if not is_finished:
        target = unfinished_path(target, lambda base: [*names(base), manifest_of(base)])
    # A device such as /dev/stdout has no place beside it.
    has_manifest = target.is_file() or not target.exists()
    paths = names(target) + [manifest_of(target)] * has_manifest
    if clash := next((path for path in paths if _is_among(path, inputs)), None):
        raise InputError(f"{clash} is the input of this sample: choose a new name")
    with ExitStack() as lock:
        with ExitStack() as files:
            # Files are renamed in the reverse order of opening, so the manifest comes last.
            outputs = {path: open_replacing(files, path) for path in reversed(paths)}
            for ending, rows in parts.items():
                write_rows([outputs[path] for path in names(target, [ending])], rows, format)
            if not has_manifest:
                return paths
            listing = manifest | {"format": format, "files": [path.name for path in paths[:-1]]}
            print(json.dumps(listing, indent=2), file=outputs[paths[-1]], flush=True)
            lock.enter_context(_locked(target.with_name(f".{target.stem}.lock")))
            if not is_finished and any(map(Path.exists, paths)):
                raise InputError(f"another sample was written to {target} meanwhile, and is kept")
            earlier = _listed(target)
        for path in earlier:
            if not _is_among(path, [*paths, *inputs]):
                with suppress(OSError):
                    path.unlink()
    return paths


def manifest_of(target: Path) -> Path:
    return target.with_name(f"{target.name}.manifest.json")


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def _listed(target: Path) -> list[Path]:
    """The files that the manifest of `target` lists, but for those that have been changed since."""
    try:
        manifest = manifest_of(target)
        names = json.loads(manifest.read_bytes())["files"]
        files = [target.with_name(name) for name in names if name.startswith(target.stem)]
        return [file for file in files if file.is_file() and file.stat().st_mtime <= manifest.stat().st_mtime]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


@contextmanager
def _locked(lock: Path) -> Iterator[None]:
    """Making a file that must be new is the one kind of lock that also works on Windows and NFS."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(FileExistsError):
            lock.touch(exist_ok=False)
            break
        time.sleep(0.01)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)
