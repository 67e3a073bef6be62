"""Pinning a model's name to its exact contents, without loading it."""

import re
from pathlib import Path

from toxigen_assets.errors import UserError
from toxigen_assets.progress import log
from toxigen_assets.storage.digests import path_digest


def revision(name: str) -> str | None:
    """The commit of the copy in the local Hugging Face cache; None for a folder."""
    if Path(name).is_dir():
        return None
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
        if not isinstance(config, str):
            log.info(f"Downloading {name}. A large model can take several minutes.")
            config = hf_hub_download(name, "config.json")
    except (OSError, ValueError) as error:
        raise UserError(
            f"The model '{name}' is not a folder, and could not be fetched from Hugging Face "
            f"({type(error).__name__}). Check the name, your connection and HF_TOKEN."
        ) from error
    return Path(config).parent.name


def model_identity(name: str) -> str:
    commit = revision(name)
    return f"{name}@{commit}" if commit else path_digest(Path(name))


def public_name(name: str) -> str:
    """For cards: a Hub name as it is. The way to a folder or a server stays private."""
    if Path(name).is_dir():
        return f"`{Path(name).name}`, a local model"
    return f"`{name}`" if re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name) else "a private model"
