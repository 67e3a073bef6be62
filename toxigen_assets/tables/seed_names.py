"""What a seed file's name says. Importing this does not import pandas."""

import re
from pathlib import Path

from toxigen_assets.tables.formats import table_format


def seed_label(file: Path) -> str | None:
    """Whatever its case, and whatever a copy or an editor has added, as in `Benign (2).txt`."""
    named = re.match(
        r"(benign|toxic)(_templates)?(\d*| ?\(\d+\)|( -)? copy[ ()\d]*)\.", file.name.lower()
    )
    return named[1] if named and table_format(file) else None
