"""One self-contained HTML page of a run's results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from toxigen_assets.evaluation.auc import ALL, set_titles, table_4
from toxigen_assets.evaluation.comparison import verdicts
from toxigen_assets.evaluation.differences import BETTER, WORSE
from toxigen_assets.evaluation.group_audit import as_records, thresholds_of
from toxigen_assets.evaluation.mistakes import FALSE_ALARM, MISS, mistakes, shared_words
from toxigen_assets.models.protocols import Floats
from toxigen_assets.reports.charts import group_chart, roc_chart
from toxigen_assets.reports.terminal import figure

_SIDE_BY_SIDE = ["baseline", "combined"]
_KINDS = {FALSE_ALARM: "Benign, but flagged", MISS: "Toxic, but missed"}
_CAUSES = {"auc_change": "AUC", "cross_auc_change": "cross AUC"}
_CAUSES |= {"false_alarm_change": "false alarms", "miss_change": "misses"}
_ERRORS_OF_EACH_KIND = 8


def render_report(
    *,
    rows: pd.DataFrame,
    scores: Mapping[str, Floats],
    aucs: pd.DataFrame,
    audit: pd.DataFrame,
    funnels: Mapping[str, Mapping[str, int]],
    slang: pd.DataFrame,
    detox: pd.DataFrame,
    caveat: str = "",
    release: str = "",
) -> str:
    """`audit` compares `combined` with `baseline` and any controls.

    `funnels`, `slang` and `detox` may be empty. `release` is a sentence to show at the top.
    """
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["figure"] = figure
    environment.filters["shown"] = lambda value, form: (
        "n/a" if value is None else form.format(value)
    )
    template = (files(__package__) / "report.html.jinja").read_text("utf-8")
    audit = audit.assign(title=set_titles(audit))
    return environment.from_string(template).render(
        comparisons=list(_comparisons(audit)),
        causes=_CAUSES,
        margin=audit["margin"].max(),
        auc_table=table_4(aucs),
        any_smoke_check=rows["smoke_check"].any() or any(detox.get("smoke_check", [])),
        roc_chart=roc_chart(rows, scores, "svg"),
        group_chart=group_chart(aucs, "svg"),
        by_group=_by_group(audit),
        funnels={title: stages for title, stages in funnels.items() if stages},
        release=release,
        caveat=caveat,
        slang=as_records(slang),
        detox=as_records(detox),
        errors=_errors(rows, scores, thresholds_of(audit)),
    )


def _comparisons(audit: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for against, pair in verdicts(audit).groupby("against", sort=False):
        evidence = pair[~pair["smoke_check"]]
        whole = pair[(pair["group"] == ALL) & pair["function"].isna()]
        lost = audit[(audit["against"] == against) & (audit["finding"] == WORSE)]
        lost = lost.assign(slice=lost["function"].fillna(lost["group"]))
        counts = Counter(evidence["verdict"])
        if evidence.empty:
            headline = "unproven"
        elif counts[WORSE]:
            headline = "mixed" if counts[BETTER] else WORSE
        else:
            headline = BETTER if counts[BETTER] else "inconclusive"
        yield {
            "against": against,
            "headline": headline,
            "counts": counts,
            "sets": whole.sort_values("smoke_check").to_dict("records"),
            "worse": lost[~lost["smoke_check"]].to_dict("records"),
        }


def _by_group(audit: pd.DataFrame) -> dict[str, Any]:
    """Audit rows by set, then group, then (metric, model), where a change goes by its rival."""
    found: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    rows = audit[audit["function"].isna() & (audit["metric"] != "name_gap")]
    for row in rows.assign(model=rows["against"].fillna(rows["model"])).to_dict("records"):
        found[row["title"]][row["group"]][row["metric"], row["model"]] = row
    return found


def _errors(
    rows: pd.DataFrame, scores: Mapping[str, Floats], thresholds: Mapping[str, float]
) -> dict[str, dict[str, Any]]:
    """By kind of error, then by model."""
    rows = rows.assign(title=set_titles(rows)).reset_index(drop=True)
    wrong = {model: mistakes(rows, scores[model], thresholds[model]) for model in _SIDE_BY_SIDE}
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for kind, heading in _KINDS.items():
        alike = rows.loc[rows["toxic"] == (kind == MISS), "text"].tolist()
        for model, rival in zip(_SIDE_BY_SIDE, _SIDE_BY_SIDE[::-1], strict=True):
            own = wrong[model][wrong[model]["error"] == kind]
            own = own.assign(shared=own.index.isin(wrong[rival].index))
            found[heading][model] = {
                "count": len(own),
                "among": len(alike),
                "shared": own["shared"].sum(),
                "words": shared_words(own["text"].tolist(), alike),
                "worst": own.head(_ERRORS_OF_EACH_KIND).to_dict("records"),
            }
    return found
