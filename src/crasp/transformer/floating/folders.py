"""Reading a Hugging Face folder: safetensors only, and never the checkpoint's own code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

from crasp.errors import CraspError, InputError
from crasp.files import read_text

MAX_CONFIG_CHARACTERS = 10_000_000

_POSITION_TABLE = "wpe.weight"
_TOKENIZER_FILES = "tokenizer.json", "vocab.json", "vocab.txt", "tokenizer.model"
_HEADS = {
    "ForTokenClassification": "AutoModelForTokenClassification",
    "ForSequenceClassification": "AutoModelForSequenceClassification",
    "ForCausalLM": "AutoModelForCausalLM",
    "LMHeadModel": "AutoModelForCausalLM",
}


class Loaded(NamedTuple):
    """`unread` names the stored weights that the module has no place for."""

    module: Any
    unread: list[str]


def read_folder(folder: Path) -> Loaded:
    """The model as `transformers` builds it. A GPT-2 without a position table gets one of zeros."""
    head = _head_of(folder)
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
            dtype="auto",
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    for name, stored, expected in sorted(report["mismatched_keys"]):
        raise InputError(
            f"{folder}: {name} has the shape {list(stored)}, and config.json says {list(expected)}"
        )
    for name in sorted(report["missing_keys"]):
        if not name.endswith(_POSITION_TABLE):
            raise InputError(f"{folder} lacks the weight {name}")
        torch.nn.init.zeros_(module.get_parameter(name))
    return Loaded(module, sorted(report["unexpected_keys"]))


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


def _head_of(folder: Path) -> str:
    """The class of `transformers` that loads a model with this config's head."""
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
    names = config.get("architectures")
    name = str(names[0]) if isinstance(names, list) and names else ""
    for suffix, head in _HEADS.items():
        if name.endswith(suffix):
            return head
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
