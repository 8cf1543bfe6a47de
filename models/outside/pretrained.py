"""Finds and loads a Chronos model's weights, from a folder or the model hub."""

import hashlib
import re
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...data import InputError

# No other file is read, so nothing is unpickled and none of a model's code runs.
_FILES = ["config.json", "*.safetensors", "*.safetensors.index.json"]
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def check_installed() -> None:
    if find_spec("chronos") is None:
        raise InputError('Chronos is an extra. Install it with: pip install "basisline[chronos]"')


def folder_of(model: str) -> Path:
    """A model from the hub is downloaded once, and then stays as it is."""
    check_installed()
    is_hub_name = _HUB_NAME.fullmatch(model) and not Path(model).is_dir()
    if not _is_whole(folder := _from_hub(model) if is_hub_name else Path(model)):
        raise InputError(
            f"'{model}' is not a model with config.json and weights in .safetensors. Name such a "
            "folder, or a model on the hub, such as amazon/chronos-bolt-tiny."
        )
    return folder


def fingerprint_of(folder: Path) -> str:
    """A hash of the weights and their config."""
    files = sorted(path for pattern in _FILES for path in folder.glob(pattern))
    return " ".join(_hash(path, path.stat().st_size, path.stat().st_ctime_ns) for path in files)


def pipeline_in(folder: Path) -> Any:
    return _loaded(folder, fingerprint_of(folder))


def _is_whole(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))


@cache
def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    kept = try_to_load_from_cache(name, "config.json")
    if isinstance(kept, str) and _is_whole(Path(kept).parent):
        return Path(kept).parent
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    # The client raises its transport's errors as well as its own.
    except Exception as error:
        raise InputError(
            f"There is no folder '{name}', and the model hub did not supply it: "
            f"{str(error).strip().splitlines()[0]} Check the name, or download the model "
            "elsewhere and name its folder."
        ) from None


@cache
def _hash(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=1)
def _loaded(folder: Path, fingerprint: str) -> Any:
    from chronos import BaseChronosPipeline
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        return BaseChronosPipeline.from_pretrained(
            folder, device_map="cpu", dtype="float32", use_safetensors=True
        )
    # Each of the libraries beneath has its own error for a damaged or foreign file.
    except Exception as error:
        raise InputError(f"Chronos cannot load the model in '{folder}': {error}") from None
