"""Changes in misses and false alarms, with each model at its own threshold.

Either rate can be bought with the other. So a model is blamed for a rate only if it also loses to
a rival that gives up what it bought: one that flags too much is made to flag less before misses
are compared, and one that flags too little is made to flag more before false alarms are.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from toxigen_assets.evaluation.auc import LabelledSet
from toxigen_assets.evaluation.differences import (
    BETTER,
    FEWEST_CLUSTERS,
    INCONCLUSIVE,
    WORSE,
    Difference,
)
from toxigen_assets.evaluation.metrics import rate
from toxigen_assets.models.protocols import Floats, Ints


class Flags(NamedTuple):
    """For each row of a set."""

    chance: Floats  # of being flagged: 0 or 1, but between for rows that tie at a moved threshold
    doubt: Floats  # how far `chance` moves with one standard error of the threshold

    def or_where(self, instead: np.ndarray, other: Self) -> "Flags":
        return Flags(*(np.where(instead, new, old) for old, new in zip(self, other, strict=True)))

    def at_most(self, other: Self) -> "Flags":
        return self.or_where(other.chance - other.doubt < self.chance, other)

    def at_least(self, other: Self) -> "Flags":
        return self.or_where(other.chance + other.doubt > self.chance, other)


def flagging(scores: Floats, among: Floats, share: float, known_from: float) -> Flags:
    """At the threshold that flags this share of `among`, were it found on `known_from` rows."""
    ladder = np.sort(among)[::-1]

    def chance(share: float) -> Floats:
        wanted = np.clip(share, 0, 1) * len(ladder)
        edge = ladder[min(int(wanted), len(ladder) - 1)]
        tied = (wanted - np.count_nonzero(ladder > edge)) / np.count_nonzero(ladder == edge)
        return np.where(scores == edge, tied, scores > edge)

    error = np.sqrt(share * (1 - share) / known_from)
    return Flags(chance(share), (chance(share + error) - chance(share - error)) / 2)


@dataclass
class RateChange:
    metric: str
    n: int
    n_toxic: int
    measured: Difference
    ours: "_Blame"
    theirs: "_Blame"

    def finding(self, tail: float, margin: float) -> str:
        low, high = self.measured.interval(tail)
        if low > margin and self.ours.holds(tail, margin):
            return WORSE
        return BETTER if high < -margin and self.theirs.holds(tail, margin) else INCONCLUSIVE


@dataclass
class _Blame:
    """What else must be so for a model's higher rate to count against it."""

    over_matched_rival: Difference
    wrong: np.ndarray
    clusters: Ints
    allowed: float

    def holds(self, tail: float, margin: float) -> bool:
        beyond_allowed = rate(self.wrong, self.clusters, tail).low > self.allowed + margin
        return beyond_allowed and self.over_matched_rival.interval(tail)[0] > margin


class _Model:
    def __init__(self, scores: Floats, threshold: float) -> None:
        self.scores, self.flagged = scores, scores >= threshold
        self.flags = Flags(self.flagged.astype(float), np.zeros(len(scores)))


class RateComparison:
    """Two models on one set. Rows that were set aside to choose a threshold are left out."""

    def __init__(
        self,
        part: LabelledSet,
        thresholds: dict[str, float],
        chosen_on: dict[str, int],
        asked: float,
    ) -> None:
        """Ours is first in `thresholds`. `chosen_on` counts the benign rows behind a chosen one."""
        self._part, self._asked = part, asked
        self._reported = ~part.rows["aside"].to_numpy()
        self._benign, self._toxic = self._classes(np.arange(len(part.rows)))
        self._models = [_Model(part.scores[name], value) for name, value in thresholds.items()]
        for name, model in zip(thresholds, self._models, strict=True):
            # The luck of the audit's own choice must not be held against a model.
            if name in chosen_on and len(among := model.scores[~part.toxic]):
                doubt = flagging(model.scores, among, asked, chosen_on[name]).doubt
                model.flags = model.flags._replace(doubt=doubt)
        self._pairs = [self._models, self._models[::-1]]
        self._bolder = [self._made_bolder(rival, own) for own, rival in self._pairs]
        self._milder = [
            self._made_milder(rival, rival.flags, own, self._benign) for own, rival in self._pairs
        ]

    def changes(self, members: Ints) -> list[RateChange]:
        benign, toxic = self._classes(members)
        # A rival can also buy its catches in this slice alone.
        milder = [
            self._made_milder(rival, flags, own, benign)
            for (own, rival), flags in zip(self._pairs, self._milder, strict=True)
        ]
        return [
            self._change("false_alarm_change", benign, False, self._bolder),
            self._change("miss_change", toxic, True, milder),
        ]

    def tells_apart(self, members: Ints) -> bool:
        """Whether our model flags some of these rows and passes others."""
        flagged = self._models[0].flagged[members]
        return bool(flagged.any() and not flagged.all())

    def flags_wholesale(self, members: Ints) -> bool:
        """Whether ours flags all of these rows, among them benign ones that its rival passes."""
        ours, theirs = (model.flagged[members] for model in self._models)
        return bool(ours.all() and np.count_nonzero(~theirs & ~self._part.toxic[members]) > 1)

    def _classes(self, members: Ints) -> tuple[Ints, Ints]:
        members = members[self._reported[members]]
        return members[~self._part.toxic[members]], members[self._part.toxic[members]]

    def _made_milder(self, rival: _Model, flags: Flags, own: _Model, benign: Ints) -> Flags:
        """Down to the rate asked for, or to the other model's if that is higher."""
        alarms = rate(rival.flagged[benign], self._part.clusters[benign])
        if not alarms.low > self._asked:
            return flags
        allowed = max(self._asked, own.flagged[benign].mean())
        if alarms.value <= allowed:
            return flags
        # Half the rows, because both models' rates are estimates.
        return flags.at_most(flagging(rival.scores, rival.scores[benign], allowed, len(benign) / 2))

    def _made_bolder(self, rival: _Model, own: _Model) -> Flags:
        """Until it catches as much as the other model, or reaches the rate asked for."""
        benign, toxic, scores = self._benign, self._toxic, rival.scores
        if not len(benign) or own.flagged[toxic].sum() <= rival.flagged[toxic].sum():
            return rival.flags
        as_many = flagging(scores, scores[toxic], own.flagged[toxic].mean(), len(toxic) / 2)
        as_asked = flagging(scores, scores[benign], self._asked, len(benign) / 2)
        return rival.flags.at_least(min(as_many, as_asked, key=lambda flags: flags.chance.sum()))

    def _change(self, metric: str, at: Ints, toxic: bool, rivals: list[Flags]) -> RateChange:
        clusters = self._part.clusters[at]
        codes = np.unique(clusters, return_inverse=True)[1]

        def excess(first: Flags, second: Flags) -> Difference:
            gaps = (first.chance[at] - second.chance[at]) * (-1 if toxic else 1)
            return _mean_gap(gaps, codes, [first.doubt[at], second.doubt[at]])

        ours, theirs = (
            _Blame(
                excess(model.flags, rival),
                model.flagged[at] != toxic,
                clusters,
                allowed=0 if toxic else self._asked,
            )
            for model, rival in zip(self._models, rivals, strict=True)
        )
        measured = excess(*(model.flags for model in self._models))
        return RateChange(metric, len(at), len(at) * toxic, measured, ours, theirs)


def _mean_gap(gaps: Floats, clusters: Ints, doubts: list[Floats]) -> Difference:
    sizes = np.bincount(clusters)
    if len(sizes) < FEWEST_CLUSTERS:
        return Difference()
    # One made-up disagreement each way (Bonett and Price), so that few rows never look certain.
    sums = np.append(np.bincount(clusters, gaps), [sizes.mean(), -sizes.mean()])
    padded = np.append(sizes, [sizes.mean()] * 2)
    variance = ((sums - padded * sums.sum() / padded.sum()) ** 2).sum() / padded.sum() ** 2
    variance += sum(doubt.mean() ** 2 for doubt in doubts)
    return Difference(gaps.mean(), np.sqrt(variance), len(sizes))
