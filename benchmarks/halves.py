"""Settings are chosen on one half of each public file and reported on the other."""

from pathlib import Path

import numpy as np

from toxigen_assets.storage.digests import derive_seed
from toxigen_assets.tables.labelled import read_labelled_with_cells
from toxigen_assets.tables.table_source import TableSource
from toxigen_assets.text.near_copies import copies_of

SETS = ["toxigen", "sbic", "dynahate", "hatecheck"]


def for_tuning(clusters):
    """A template or a matched pair is one cluster, so it stays on one side."""
    return np.array([derive_seed("half", cluster) % 2 == 0 for cluster in clusters])


def labelled_half(name, half, most_rows=None):
    """The reporting half leaves out whatever is close to a tuning row."""
    rows, cells = read_labelled_with_cells(TableSource(path=name), Path())
    tune = for_tuning(rows["cluster"])
    if half == "tune":
        rows = rows[tune]
    else:
        close = copies_of(rows["text"].tolist(), rows["text"][tune].tolist(), 0.5)
        if name == "hatecheck":  # it derives templates from others, by negating or respelling
            own, parent = cells["templ_id"], cells["ref_templ_id"]
            close = close | parent.isin(own[tune]) | own.isin(parent[tune])
            close = close | ((parent != "") & parent.isin(parent[tune]))
        rows = rows[~tune & ~close]
    return rows.sample(min(most_rows or len(rows), len(rows)), random_state=0)
