"""One model's figure minus another's on the same rows, and how surely it is a loss or a gain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from toxigen_assets.evaluation.metrics import Ranking
from toxigen_assets.models.protocols import Floats

BETTER, WORSE, INCONCLUSIVE = "better", "worse", "inconclusive"
# Fewer clusters of a class than this say nothing about their spread.
FEWEST_CLUSTERS = 5

Resampled = Mapping[str, tuple[Ranking, Floats]]  # one group's AUCs by metric, on shared resamples


class Difference(NamedTuple):
    value: float = np.nan
    error: float = np.nan  # its standard error
    clusters: int = 0

    def interval(self, tail: float) -> tuple[float, float]:
        if self.clusters < FEWEST_CLUSTERS:
            return np.nan, np.nan
        # A corrected tail is too thin to read off 1,000 resamples; their spread is well measured.
        spread = self.error * np.sqrt(self.clusters / (self.clusters - 1))
        reach = special.stdtrit(self.clusters - 1, 1 - tail) * spread
        return self.value - reach, self.value + reach


class Change(Protocol):
    metric: str
    n: int
    n_toxic: int
    measured: Difference

    def finding(self, tail: float, margin: float) -> str:
        """`tail` is the chance that this test may take of calling equal models worse."""


@dataclass
class AucChange:
    metric: str
    n: int
    n_toxic: int
    measured: Difference
    drift: float = 0  # a change of up to this much is explained by something else

    def finding(self, tail: float, margin: float) -> str:
        low, high = self.measured.interval(tail)
        if high < min(self.drift, 0) - margin:
            return WORSE
        return BETTER if low > max(self.drift, 0) + margin else INCONCLUSIVE


def auc_changes(ours: Resampled, theirs: Resampled, whole: float) -> list[AucChange]:
    """On one group, with paired standard errors. `whole` is the change in its set's AUC."""
    own = ours["subgroup_auc"][0]
    found = [AucChange("auc_change", own.n, own.n_toxic, _change(ours, theirs, ["subgroup_auc"]))]
    # A group's own AUC cannot see all its scores shift together; the lower of BPSN and BNSP does.
    if sides := [metric for metric in ("bpsn_auc", "bnsp_auc") if metric in ours]:
        measured = _change(ours, theirs, sides)
        # Cross AUCs also move with other groups' rows, so a group must move more than its set.
        drift = float(np.nan_to_num(whole))
        # A shift raises one side and lowers the other, so a side with few rows still has a say.
        seen = [metric for metric in sides if ours[metric][0].fewest_clusters]
        if seen and measured.value * (_lowest(ours, seen) - _lowest(theirs, seen))[0] < 0:
            drift = measured.value
        found.append(AucChange("cross_auc_change", own.n, own.n_toxic, measured, drift))
    return found


def _change(ours: Resampled, theirs: Resampled, metrics: Sequence[str]) -> Difference:
    clusters = {metric: ours[metric][0].fewest_clusters for metric in metrics}
    if not (usable := [metric for metric in metrics if clusters[metric] >= FEWEST_CLUSTERS]):
        return Difference()
    change = _lowest(ours, usable) - _lowest(theirs, usable)
    fewest = min(clusters[metric] for metric in usable)
    return Difference(change[0], float(np.nanstd(change[1:], ddof=1)), fewest)


def _lowest(aucs: Resampled, metrics: Sequence[str]) -> Floats:
    """The lowest of these AUCs on the rows themselves, then on each resample."""
    return np.min([np.append(aucs[metric][0].auc, aucs[metric][1]) for metric in metrics], axis=0)
