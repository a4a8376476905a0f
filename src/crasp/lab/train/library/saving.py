"""A library model's folder. It is made as bytes, so that a worker can send it, and is written as a whole."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from crasp.errors import InputError
from crasp.files import StrPath

ADDED_WORDS = "added_words.txt"

Files = Mapping[str, bytes]

_OURS = {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", ADDED_WORDS}


def check_folder(path: StrPath) -> None:
    """Only a folder that holds nothing but a model's files may be replaced."""
    folder = Path(path)
    if folder.suffix.lower() == ".safetensors" or (folder.exists() and not folder.is_dir()):
        raise InputError(f"cannot write {path}: with --arch, -o names a folder")
    if folder.resolve() == Path.cwd():
        raise InputError("-o names the model's own folder, which is replaced whole: not the current one")
    if others := foreign_files(folder):
        raise InputError(f"{path} would be replaced whole, and holds {others[0]}: name another folder")


def foreign_files(folder: Path) -> list[str]:
    return sorted({file.name for file in folder.iterdir()} - _OURS) if folder.is_dir() else []


def write_folder(path: StrPath, files: Files) -> None:
    """Nobody ever sees a part of the new folder, or a mixture with the one that it replaces."""
    target = Path(path).resolve()
    new, old = (target.with_name(f".{os.urandom(4).hex()}.{target.name}") for _ in range(2))
    try:
        new.mkdir()
        if target.exists():
            shutil.copymode(target, new)
        for name, content in files.items():
            (new / name).write_bytes(content)
        if target.exists():
            target.rename(old)
        new.rename(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def tokenizer_files(tokens: tuple[str, ...], start: int, unknown: str | None) -> Files:
    """The tokenizer puts the start token first. It splits at spaces, then at the longest token that fits."""
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

    tokenizer = Tokenizer(models.WordLevel({token: id for id, token in enumerate(tokens)}, unknown))
    longest_first = sorted(filter(None, tokens), key=len, reverse=True)
    pattern = "|".join("".join(f"\\x{{{ord(letter):x}}}" for letter in token) for token in longest_first)
    splits = [pre_tokenizers.Split(Regex(pattern + r"|[\s\S]"), "isolated")]
    has_spaces = any(letter.isspace() for token in tokens for letter in token)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        splits if has_spaces else [pre_tokenizers.WhitespaceSplit(), *splits]
    )
    first = [(tokens[start], start)]
    tokenizer.post_processor = processors.TemplateProcessing(f"{tokens[start]} $A", special_tokens=first)
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        **dict.fromkeys(["bos_token", "pad_token"], tokens[start]),
        **dict.fromkeys(["eos_token"] * (len(tokens) > start + 1), tokens[-1]),
    }
    return {
        "tokenizer.json": tokenizer.to_str().encode(),
        "tokenizer_config.json": json.dumps(config).encode(),
    }
