"""`detox`: a user's table, written again with each row's rewrite."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from toxigen_assets.detector.release_folders import Releases, detector_in_use
from toxigen_assets.errors import UserError
from toxigen_assets.pipeline.detection.inputs import baseline_detector
from toxigen_assets.progress import log
from toxigen_assets.project import Project
from toxigen_assets.storage.cache import Cache
from toxigen_assets.tables.spreadsheets import require_csv, write_csv
from toxigen_assets.tables.text_file import TextFile
from toxigen_assets.text.words import require_language


def detox(file: TextFile, output: Path | None) -> None:
    from toxigen_assets.detox.rewriting import detoxify, offensive_pieces
    from toxigen_assets.pipeline.detoxification.detoxifier import Adapter, detoxifier, rewriter

    require_csv(output)
    file.require_free("detoxified")
    project = Project()
    language = project.settings.language
    require_language(file.texts, language, str(file.path))
    # The project's cache would keep rewrites of the user's texts for good.
    with project.locked(), TemporaryDirectory() as scratch:
        if detoxifier.facts(project, Adapter).smoke_check:
            log.warning("This detoxifier had too few pairs to be more than a smoke check.")
        folder, name = _detector(project)
        print(f"Choosing what to rewrite with {name}.", file=sys.stderr)
        choose = partial(offensive_pieces, detector=project.classifier(folder), language=language)
        cache = Cache(Path(scratch, "rewrites"))
        rewrites = detoxify(file.texts, rewriter(project), choose, language, cache)
    if failed := rewrites.count(None):
        log.warning(f"{failed:,} offensive rows got no finished rewrite; their cells are empty.")
    rows = zip(file.cells, file.texts, rewrites, strict=True)
    cells = [cell if rewritten == text else rewritten for cell, text, rewritten in rows]
    write_csv(file.table.assign(detoxified=np.array(cells, object)), output)


def _detector(project: Project) -> tuple[Path, str]:
    """The baseline stands in where the detection lane has not run, or its result was held back."""
    try:
        return detector_in_use(project.root)
    except UserError:
        if Releases(project.root).numbers():
            raise
    baseline_detector.record(project)
    return baseline_detector.path(project), "the baseline"
