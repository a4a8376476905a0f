"""Model files: safetensors with integer mantissas, and one JSON description under the key `crasp`."""

import json
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from crasp.errors import InputError, LimitError
from crasp.files import StrPath, replacing
from crasp.transformer.fixed.numbers import FixedPoint, Integers
from crasp.transformer.fixed.weights import Weights, assemble, check_weight_count

VERSION = 1
MAX_ARRAYS = 100_000

_Model = TypeVar("_Model", bound=Weights)
_STORED_TYPES = ("I8", "I16", "I32", "I64")


def digest(model: Weights) -> str:
    """Changes with any weight, and with anything else that decides what the model computes."""
    hashed = sha256(f"{model.kind} {model.numbers.precision} {model.numbers.fraction}".encode())
    for name, array in model.arrays().items():
        places = np.flatnonzero(array)
        hashed.update(f"{name} {array.shape} {len(places)}".encode())
        hashed.update(np.append(places, array.flat[places]).astype("<i8").tobytes())
    return hashed.hexdigest()


def check_model_name(path: StrPath) -> None:
    if Path(path).suffix.lower() != ".safetensors":
        raise InputError(f"cannot write {path}: the name of a model file ends in .safetensors")


def write_weights(model: Weights, path: StrPath) -> None:
    check_model_name(path)
    description = {
        "version": VERSION,
        "kind": model.kind,
        "precision": model.numbers.precision,
        "fraction": model.numbers.fraction,
        "layers": model.layout,
        "tokens": model.tokens,
        "names": model.names,
        "seal": model.seal,
    }
    narrowest = np.min_scalar_type(model.numbers.smallest)
    arrays = {name: np.ascontiguousarray(array, dtype=narrowest) for name, array in model.arrays().items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(arrays, {"crasp": json.dumps(description)}))


def read_weights(path: StrPath, make: type[_Model]) -> _Model:
    try:
        # The library's own errors for a missing file or a folder do not say which it is.
        Path(path).open("rb").close()
        with safe_open(path, framework="numpy") as file:
            return _read(file, make)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except SafetensorError as error:
        raise InputError(f"{path} is damaged, or is not a safetensors file: {error}") from None
    except (InputError, LimitError) as error:
        raise type(error)(f"{path}: {error}") from None


def _read(file: Any, make: type[_Model]) -> _Model:
    description = _description(file.metadata() or {})
    unread = set(file.keys())
    if len(unread) > MAX_ARRAYS:
        raise LimitError(f"the file has more arrays than the limit of {MAX_ARRAYS:,}")
    check_weight_count(sum(prod(file.get_slice(name).get_shape()) for name in unread))

    def array(name: str) -> Integers:
        if name not in unread:
            raise InputError(f"the array {name} is missing")
        unread.remove(name)
        if (stored := file.get_slice(name).get_dtype()) not in _STORED_TYPES:
            raise InputError(f"the array {name} holds {stored}, and not the signed integers of mantissas")
        return np.asarray(file.get_tensor(name), dtype=np.int64)

    weights = assemble(array, description["layers"])
    if unread:
        raise InputError(f"the array {min(unread)} belongs to no layer of the description")
    return make(
        description["kind"],
        FixedPoint(description["precision"], description["fraction"]),
        tuple(description["tokens"]),
        names=tuple(description["names"]),
        seal=description.get("seal"),
        **weights,
    )


def _description(metadata: dict[str, str]) -> dict[str, Any]:
    if "crasp" not in metadata:
        raise InputError(
            "this safetensors file is not a crasp model: `crasp compile` and `crasp train` write those"
        )
    try:
        description = json.loads(metadata["crasp"])
    except (ValueError, RecursionError):
        description = None
    if not isinstance(description, dict):
        raise InputError("the model's description is damaged: it is not a JSON object")
    if (version := description.get("version")) != VERSION:
        raise InputError(f"the model has format version {version}, and this crasp reads version {VERSION}")

    def is_list(value: Any, *types: type) -> bool:
        return isinstance(value, list) and all(type(item) in types for item in value)

    layers: Any = description.get("layers")
    checks = {
        "kind": isinstance(description.get("kind"), str),
        "precision": type(description.get("precision")) is int,
        "fraction": type(description.get("fraction")) is int,
        "tokens": is_list(description.get("tokens"), str, type(None)),
        "names": is_list(description.get("names"), str),
        "layers": is_list(layers, list) and all(is_list(pair, int) and len(pair) == 2 for pair in layers),
    }
    for field, is_sound in checks.items():
        if not is_sound:
            raise InputError(f"the model's description is damaged: {field!r} is missing or malformed")
    return description
