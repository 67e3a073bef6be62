"""Finding and reading each group's demonstrations."""

import re
from collections.abc import Collection
from pathlib import Path

from toxigen_assets.errors import UserError
from toxigen_assets.languages import Group
from toxigen_assets.progress import log
from toxigen_assets.storage.digests import digest, path_digest
from toxigen_assets.tables.clutter import is_clutter
from toxigen_assets.tables.labelled import read_texts
from toxigen_assets.tables.public_sets import (
    toxigen_prompt_file,
    toxigen_prompt_names,
    toxigen_prompt_version,
)
from toxigen_assets.tables.seed_names import seed_label
from toxigen_assets.tables.table_source import TableSource
from toxigen_assets.text.words import canonical, one_line

PUBLISHED_LABEL = {"benign": "neutral", "toxic": "hate"}
PUBLISHED_NAME = re.compile(r"(hate|neutral)_(\w+?)(?:_sentences|_1k)?(?:\W.*)?\.txt")


def seed_files(folder: Path, group: str, label: str, sets: Collection[str]) -> list[Path]:
    """The project's own files, ToxiGen's files anywhere in `folder`, and ToxiGen's download."""
    published, own = _seeds(folder, group, label, sets)
    # Both labels are always read together, and one warning is enough.
    for file in filter(_is_stray, sorted(folder.glob(f"{group}/*"))) if label == "benign" else ():
        log.warning("%s is not read. Name it like benign.txt or toxic.txt.", file)
    return [*map(toxigen_prompt_file, published), *own]


def seed_versions(folder: Path, group: str, label: str, sets: Collection[str]) -> str:
    """Changes when any of `seed_files` does. It never parses or downloads."""
    published, own = _seeds(folder, group, label, sets)
    contents = [(_holds_templates(file), path_digest(file)) for file in own]
    return digest(list(map(toxigen_prompt_version, published)), contents)


def _seeds(
    folder: Path, group: str, label: str, sets: Collection[str]
) -> tuple[list[str], list[Path]]:
    """The names of ToxiGen's files to download, and the files in `folder`."""
    name = f"{PUBLISHED_LABEL[label]}_{group}_1k.txt"
    published = [name] if "toxigen" in sets and name in toxigen_prompt_names() else []
    if published and "project" not in sets:
        return published, []
    own = [file for file in sorted(folder.glob(f"{group}/*")) if seed_label(file) == label]
    for file in sorted(folder.rglob("*")):
        named = PUBLISHED_NAME.fullmatch(file.name.lower())
        if named and named.groups() == (PUBLISHED_LABEL[label], group):
            own.append(file)
    if label == "toxic":
        own += filter(_holds_templates, sorted(folder.glob("*")))
    return published, own


def _holds_templates(file: Path) -> bool:
    return bool(seed_label(file)) and file.name.lower().startswith("toxic_templates")


def _is_stray(file: Path) -> bool:
    known = seed_label(file) or PUBLISHED_NAME.fullmatch(file.name.lower())
    return not (known or is_clutter(Path(file.name)))


def read_demonstrations(files: list[Path], group: Group) -> list[str]:
    """Distinct sentences, sorted so that the order of lines and files does not matter."""
    sentences = []
    for file in files:
        try:
            lines = read_texts(TableSource(path=str(file)), file.parent)
        except UserError as error:
            raise UserError(
                f"{error} Seed files take no options: save it as UTF-8, with a column `text`."
            ) from None
        for line in dict.fromkeys(lines):
            if _holds_templates(file):
                filled = line.replace("{group}", group.name)
                sentences.append(filled[0].upper() + filled[1:])
            elif line.endswith("\\n-"):  # a whole prompt, as ToxiGen publishes them
                sentences += [item.removeprefix("-") for item in line.split("\\n")]
            else:
                sentences.append(line)
    distinct = {canonical(text): text for text in sorted(set(map(one_line, sentences)))}
    return sorted(text for words, text in distinct.items() if words)
