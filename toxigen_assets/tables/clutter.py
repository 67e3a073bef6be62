"""The files in a user's folders that are not their data."""

import re
from pathlib import PurePath

_CLUTTER = re.compile(
    r"(\.|~\$|__macosx$|read ?me\b).*|thumbs\.db|desktop\.ini|icon\r"
    r"|.*(\.(\w*download|part|partial|tmp)|~|zone\.identifier)"
)


def is_clutter(path: PurePath) -> bool:
    """Hidden files, read-me files, locks, unfinished downloads and what a system leaves."""
    return any(_CLUTTER.fullmatch(part.lower()) for part in path.parts)
