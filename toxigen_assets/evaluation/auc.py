"""Labelled rows sliced by set and group, and the AUC of each slice."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.evaluation.metrics import Ranking, bootstrap, checked_scores
from toxigen_assets.models.protocols import Floats, Ints

ALL = "all"
SET_KEYS = ["dataset", "split", "smoke_check"]
_AUC_COLUMNS = ["model", *SET_KEYS, "group", "n", "n_toxic", "auc", "auc_low", "auc_high"]


@dataclass
class LabelledSet:
    """One split of one dataset. Its slices are arrays of positions in `rows`."""

    keys: dict[str, Any]
    rows: pd.DataFrame
    scores: dict[str, Floats]

    def __post_init__(self) -> None:
        self.toxic = self.rows["toxic"].to_numpy(dtype=bool)
        self.clusters = pd.factorize(self.rows["cluster"], use_na_sentinel=False)[0]
        members = defaultdict(list)
        for row, groups in enumerate(self.rows["groups"]):
            for group in set(groups):
                members[str(group)].append(row)
        if ALL in members:
            raise UserError(f'The group name "{ALL}" stands for a whole set. Rename that group.')
        self.groups: dict[str, Ints] = {ALL: np.arange(len(self.rows))}
        self.groups |= {group: np.array(members[group]) for group in sorted(members)}

    @cached_property
    def slices(self) -> list[tuple[dict[str, Any], Ints]]:
        """The whole set, each group and each function, by their keys in the audit's table."""
        slices: list[tuple[dict[str, Any], Ints]] = []
        for group, members in self.groups.items():
            slices.append(({"group": group, "function": None}, members))
        for function, places in self.rows.groupby("function").indices.items():
            if function:
                slices.append(({"group": ALL, "function": function}, np.asarray(places)))
        return slices

    def ranking(self, model: str, toxic_from: Ints, benign_from: Ints) -> Ranking:
        toxic, benign = toxic_from[self.toxic[toxic_from]], benign_from[~self.toxic[benign_from]]
        return Ranking(self.scores[model], self.clusters, toxic, benign)


def labelled_sets(rows: pd.DataFrame, scores: Mapping[str, Floats]) -> Iterator[LabelledSet]:
    scores = {model: checked_scores(given, len(rows), model) for model, given in scores.items()}
    for key, part in rows.reset_index(drop=True).groupby(SET_KEYS, sort=False, dropna=False):
        own = {model: values[part.index] for model, values in scores.items()}
        yield LabelledSet(dict(zip(SET_KEYS, key, strict=True)), part, own)


def auc_table(
    rows: pd.DataFrame, scores: Mapping[str, Floats], resamples: int, seed: int
) -> pd.DataFrame:
    """One row per model, set and group, with a 95% cluster-bootstrap interval."""
    records = []
    for part in labelled_sets(rows, scores):
        rankings = {
            (model, group): part.ranking(model, members, members)
            for model in scores
            for group, members in part.groups.items()
        }
        resampled = bootstrap(list(rankings.values()), part.clusters, resamples, seed)
        for ((model, group), ranking), draws in zip(rankings.items(), resampled, strict=True):
            counts = ranking.n, ranking.n_toxic
            records.append((model, *part.keys.values(), group, *counts, *ranking.estimate(draws)))
    return pd.DataFrame(records, columns=_AUC_COLUMNS)


def set_titles(table: pd.DataFrame) -> pd.Series:
    """What to call each row's set. The split is named only where a dataset has several."""
    dataset = table["dataset"].astype("str")
    several = table.groupby("dataset")["split"].transform("nunique") > 1
    titles = dataset.mask(several, dataset + " " + table["split"].astype("str"))
    return titles.mask(table["smoke_check"].astype(bool), titles + " (smoke check)")


def with_interval(value: float, low: float, high: float) -> str:
    if np.isnan(value):
        return "n/a"
    return f"{value:.2f}" if np.isnan(low) else f"{value:.2f} ({low:.2f}-{high:.2f})"


def table_4(table: pd.DataFrame) -> pd.DataFrame:
    """Whole-set AUCs as text, with a row for each model and a column for each set."""
    whole = table[table["group"] == ALL]
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for title, row in zip(set_titles(whole), whole.to_dict("records"), strict=True):
        cells[title][row["model"]] = with_interval(row["auc"], row["auc_low"], row["auc_high"])
    return pd.DataFrame(cells).fillna("n/a").rename_axis("model")
