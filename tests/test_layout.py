from collections import Counter
from pathlib import Path

import toxigen_assets


def test_no_two_modules_share_a_name():
    names = Counter(file.stem for file in Path(toxigen_assets.__path__[0]).rglob("[!_]*.py"))
    assert names.most_common(1)[0][1] == 1, names.most_common(3)
