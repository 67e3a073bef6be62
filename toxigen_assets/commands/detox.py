"""`detox`: a user's table, written again with each row's rewrite."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from toxigen_assets.progress import log
from toxigen_assets.storage.cache import Cache
from toxigen_assets.tables.spreadsheets import require_csv, write_csv
from toxigen_assets.tables.text_file import TextFile
from toxigen_assets.text.words import require_language


def detox(file: TextFile, output: Path | None) -> None:
    from toxigen_assets.detox.rewriting import detoxify, offensive_pieces
    from toxigen_assets.pipeline.detoxification.detoxifier import Adapter, detoxifier, rewriter
    from toxigen_assets.project import Project

    require_csv(output)
    file.require_free("detoxified")
    project = Project()
    language = project.settings.language
    require_language(file.texts, language, str(file.path))
    # The project's cache would keep rewrites of the user's texts for good.
    with project.locked(), TemporaryDirectory() as scratch:
        if detoxifier.facts(project, Adapter).smoke_check:
            log.warning("This detoxifier had too few pairs to be more than a smoke check.")
        choose = partial(
            offensive_pieces,
            offence=partial(project.judge().rate, "offensive"),
            settings=project.settings.detox,
            groups=project.groups.values(),
            language=language,
        )
        cache = Cache(Path(scratch, "rewrites"))
        rewrites = detoxify(file.texts, rewriter(project), choose, language, cache)
    if failed := rewrites.count(None):
        log.warning(f"{failed:,} offensive rows got no finished rewrite; their cells are empty.")
    rows = zip(file.cells, file.texts, rewrites, strict=True)
    cells = [cell if rewritten == text else rewritten for cell, text, rewritten in rows]
    write_csv(file.table.assign(detoxified=np.array(cells, object)), output)
