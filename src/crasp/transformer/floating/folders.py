"""Reading a Hugging Face folder: safetensors only, and never the checkpoint's own code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open

from crasp.errors import CraspError, InputError, LimitError
from crasp.files import read_text

MAX_CONFIG_CHARACTERS = 10_000_000
# The library builds every layer before it looks for their weights.
MAX_CONFIG_LAYERS = 200

_POSITION_TABLE = "wpe.weight"
_TOKENIZER_FILES = "tokenizer.json", "vocab.json", "vocab.txt", "tokenizer.model"
_FLOATS = {"F16": torch.float16, "BF16": torch.bfloat16, "F32": torch.float32, "F64": torch.float64}
_HEADS = {
    "ForTokenClassification": "AutoModelForTokenClassification",
    "ForSequenceClassification": "AutoModelForSequenceClassification",
    "ForCausalLM": "AutoModelForCausalLM",
    "LMHeadModel": "AutoModelForCausalLM",
}


def read_folder(folder: Path) -> tuple[Any, list[str]]:
    """The model as `transformers` builds it, and the stored weights that it has no place for.

    A GPT-2 without a position table gets one of zeros.
    """
    name, head = _head_of(folder)
    if not any(folder.glob("*.safetensors")):
        raise InputError(
            f"{folder} has no .safetensors file, and pickled weights are never opened: "
            "load the model once yourself, and store it with save_pretrained"
        )
    with _quietly(folder):
        module, report = getattr(transformers, head).from_pretrained(
            folder,
            use_safetensors=True,
            local_files_only=True,
            trust_remote_code=False,
            # The config could name an attention kernel, which would be fetched and run.
            attn_implementation="eager",
            dtype=_stored_dtype(folder),
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    for weight, stored, expected in sorted(report["mismatched_keys"]):
        raise InputError(
            f"{folder}: {weight} has the shape {list(stored)}, and config.json says {list(expected)}"
        )
    for weight in sorted(report["missing_keys"]):
        if not weight.endswith(_POSITION_TABLE):
            raise InputError(f"{folder} lacks the weight {weight}")
        torch.nn.init.zeros_(module.get_parameter(weight))
    # People remove GPT-2's positions in a subclass. What any other class changes cannot be seen from here.
    table = getattr(module.base_model, "wpe", None)
    if name != type(module).__name__ and (table is None or table.weight.any()):
        raise InputError(
            f"{folder} was saved by the class {name}, whose code is unknown: load it in Python or, if it "
            f'runs as {type(module).__name__} does, put that name under "architectures" in config.json'
        )
    return module, sorted(report["unexpected_keys"])


def _stored_dtype(folder: Path) -> torch.dtype:
    """The narrowest type that holds every stored weight. The config's could round them."""
    stored = set()
    for path in folder.glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            stored |= {_FLOATS.get(file.get_slice(name).get_dtype()) for name in file.keys()}  # noqa: SIM118
    return reduce(torch.promote_types, [dtype for dtype in stored if dtype] or [torch.float32])


def tokens_of(folder: Path) -> dict[str, int] | None:
    """Each token's id, if the folder has a tokenizer."""
    if not any((folder / name).is_file() for name in _TOKENIZER_FILES):
        return None
    with _quietly(folder):
        if (folder / "tokenizer.json").is_file():
            from tokenizers import Tokenizer

            return dict(Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab())
        options = {"local_files_only": True, "trust_remote_code": False}
        return dict(transformers.AutoTokenizer.from_pretrained(folder, **options).get_vocab())


def _head_of(folder: Path) -> tuple[str, str]:
    """The class that saved the model, and the one of `transformers` that loads a model with its head."""
    path = folder / "config.json"
    try:
        config = json.loads(read_text(path, max_characters=MAX_CONFIG_CHARACTERS))
    except (ValueError, RecursionError) as error:
        if isinstance(error, CraspError):
            raise
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} is not a JSON object")
    if config.get("auto_map"):
        raise InputError(
            f"{path} asks for the checkpoint's own code, which is never run: "
            "load the model in Python, and give it to crasp.diff"
        )
    for key in "n_layer", "num_hidden_layers":
        if type(layers := config.get(key)) is int and layers > MAX_CONFIG_LAYERS:
            raise LimitError(f"{path}: {key} is {layers:,}, past the limit of {MAX_CONFIG_LAYERS}")
    names = config.get("architectures")
    name = str(names[0]) if isinstance(names, list) and names else ""
    for suffix, head in _HEADS.items():
        if name.endswith(suffix):
            return name, head
    raise InputError(
        f'{path}: "architectures" must name a language model, or one for token or sequence classification'
        + (f", not {name}" if name else "")
    )


@contextmanager
def _quietly(folder: Path) -> Iterator[None]:
    """Without the library's warnings and bars. Its errors are of many kinds, and all mean a bad folder."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"transformers cannot load {folder}: {type(error).__name__}: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
