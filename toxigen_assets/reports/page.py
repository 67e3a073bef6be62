"""One self-contained HTML page of a run's results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from toxigen_assets.evaluation.auc import ALL, set_titles, table_4
from toxigen_assets.evaluation.comparison import BETTER, WORSE, verdicts
from toxigen_assets.evaluation.group_audit import as_records
from toxigen_assets.models.protocols import Floats
from toxigen_assets.reports.charts import group_chart, roc_chart
from toxigen_assets.reports.terminal import figure

_MODEL = "combined"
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
) -> str:
    """`audit` compares `combined` with `baseline` and `seeds_only`. The last three may be empty."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["figure"] = figure
    environment.filters["shown"] = lambda value, form: (
        "n/a" if value is None else form.format(value)
    )
    template = (files(__package__) / "report.html.jinja").read_text("utf-8")
    audit = audit.assign(title=set_titles(audit))
    own = audit[(audit["model"] == _MODEL) & (audit["metric"] == "threshold")]
    return environment.from_string(template).render(
        comparisons=list(_comparisons(audit)),
        margin=audit["margin"].max(),
        auc_table=table_4(aucs),
        any_smoke_check=rows["smoke_check"].any() or any(detox.get("smoke_check", [])),
        roc_chart=roc_chart(rows, scores, "svg"),
        group_chart=group_chart(aucs, "svg"),
        by_group=_by_group(audit),
        funnels=funnels,
        caveat=caveat,
        slang=as_records(slang),
        detox=as_records(detox),
        errors=_worst_errors(rows, scores[_MODEL], own["value"].iloc[0]),
    )


def _comparisons(audit: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for against, pair in verdicts(audit).groupby("against", sort=False):
        evidence = pair[~pair["smoke_check"]]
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
            "sets": pair[pair["group"] == ALL].sort_values("smoke_check").to_dict("records"),
            "worse": evidence[evidence["verdict"] == WORSE].to_dict("records"),
        }


def _by_group(audit: pd.DataFrame) -> dict[str, Any]:
    """Audit rows by set, then group, then (metric, model), where a change goes by its rival."""
    found: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    rows = audit[audit["function"].isna() & (audit["metric"] != "name_gap")]
    for row in rows.assign(model=rows["against"].fillna(rows["model"])).to_dict("records"):
        found[row["title"]][row["group"]][row["metric"], row["model"]] = row
    return found


def _worst_errors(rows: pd.DataFrame, scores: Floats, threshold: float) -> dict[str, Any]:
    rows = rows.assign(score=np.asarray(scores), title=set_titles(rows))
    wrong = rows[(rows["score"] >= threshold) != rows["toxic"]]
    kinds = {
        "Benign, but flagged": wrong[~wrong["toxic"]].nlargest(_ERRORS_OF_EACH_KIND, "score"),
        "Toxic, but missed": wrong[wrong["toxic"]].nsmallest(_ERRORS_OF_EACH_KIND, "score"),
    }
    return {kind: worst.to_dict("records") for kind, worst in kinds.items()}
