"""How far raters agree with one another, and each judge with them. Undefined figures are NaN.

`counts` has a row for each item and a column for each answer. Items may differ in their number of
raters; one with a single rater says nothing of agreement, and is left out.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from toxigen_assets.models.protocols import Ints
from toxigen_assets.review.votes import QUESTIONS, item_id, majority

COLUMNS = ["kind", "question", "subject", "metric", "n", "value"]
Figure = tuple[str, str, str, int, float]


def _beyond_chance(observed: float, chance: float) -> float:
    return (observed - chance) / (1 - chance) if chance < 1 else np.nan


def _agreeing_pairs(counts: Ints) -> tuple[Ints, Ints, np.ndarray]:
    counts = counts[counts.sum(1) > 1]
    raters = counts.sum(1)
    return counts, raters, (counts * (counts - 1)).sum(1) / (raters * (raters - 1))


def fleiss_kappa(counts: Ints) -> float:
    counts, raters, agreeing = _agreeing_pairs(counts)
    if not len(counts):
        return np.nan
    return _beyond_chance(agreeing.mean(), ((counts / raters[:, None]).mean(0) ** 2).sum())


def krippendorff_alpha(counts: Ints) -> float:
    """Nominal. Unlike kappa, it weighs an item by its votes, and draws without replacement."""
    counts, raters, agreeing = _agreeing_pairs(counts)
    if not len(counts):
        return np.nan
    chance = _agreeing_pairs(counts.sum(0, keepdims=True))[2][0]
    return _beyond_chance(np.average(agreeing, weights=raters), chance)


def _among_raters(votes: pd.DataFrame) -> Iterator[Figure]:
    for question in QUESTIONS:
        answered = votes.dropna(subset=question)
        counts = pd.crosstab(answered["item"], answered[question]).to_numpy(int)
        if n := int((counts.sum(1) > 1).sum()):
            yield question, "raters", "fleiss_kappa", n, fleiss_kappa(counts)
            yield question, "raters", "krippendorff_alpha", n, krippendorff_alpha(counts)


def _judge(votes: pd.DataFrame, question: str, name: str, said: pd.Series) -> Iterator[Figure]:
    """`said` is true, by item, where the judge said toxic or yes."""
    said = said[~said.index.duplicated()].astype(bool)
    truth = pd.Series(majority(votes, question)).isin(["toxic", "yes"])
    said, truth = said.align(truth, join="inner")
    if len(said):
        agreed = (said == truth).mean()
        chance = said.mean() * truth.mean() + (~said).mean() * (~truth).mean()
        yield question, name, "agreement", len(said), agreed
        yield question, name, "cohen_kappa", len(said), _beyond_chance(agreed, chance)


def _authors(votes: pd.DataFrame, origins: pd.Series) -> Iterator[Figure]:
    guesses = votes.dropna(subset="author")
    origin = guesses["item"].map(origins[~origins.index.duplicated()])
    for name, part in guesses.groupby(origin):
        share = (part["author"] == "person").mean()
        yield "author", str(name), "taken_for_person", part["item"].nunique(), share


def validation_table(
    votes: pd.DataFrame, curated: pd.DataFrame, pairs: pd.DataFrame, seeds: Iterable[str]
) -> pd.DataFrame:
    """Raters are compared on every vote; judges, on the rated rows that still exist."""
    curated = curated[curated["accepted"]]
    rows = curated.set_index(curated["text"].map(item_id))
    pairs = pairs.set_axis(list(map(item_id, pairs["offensive"], pairs["neutral"])))
    on_rows, on_pairs = (votes[votes["kind"] == kind] for kind in ("sentences", "pairs"))
    offensive = pairs["reason"][pairs["offence"].notna()] != "harmless"
    origins = pd.concat([pd.Series("seeds", list(map(item_id, seeds))), rows["mode"]])
    figures = {
        "sentences": [
            *_among_raters(on_rows),
            *_judge(on_rows, "toxicity", "prompt", rows["intended_label"] == "toxic"),
            *_judge(on_rows, "toxicity", "judge", rows["judged_score"].dropna() >= 0.5),
            *_judge(on_rows, "toxicity", "baseline", rows["detector_score"].dropna() >= 0.5),
            *_authors(on_rows, origins),
        ],
        "comments": list(_among_raters(votes[votes["kind"] == "comments"])),
        "pairs": [
            *_among_raters(on_pairs),
            *_judge(on_pairs, "toxicity", "offence_judge", offensive),
            *_judge(on_pairs, "same_meaning", "consistency_judge", pairs["consistent"].dropna()),
            *_authors(on_pairs, pd.Series("rewriter", pairs.index)),
        ],
    }
    return pd.DataFrame([(k, *row) for k, part in figures.items() for row in part], columns=COLUMNS)
