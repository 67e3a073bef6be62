import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from toxigen_assets.evaluation.auc import auc_table
from toxigen_assets.evaluation.classifiers import Scored
from toxigen_assets.evaluation.group_audit import audit
from toxigen_assets.reports.charts import group_chart, roc_chart
from toxigen_assets.reports.page import render_report

MARKUP = "<script>x</script>"


def results(**columns):
    toxic, rng = np.arange(400) % 2 == 1, np.random.default_rng(0)
    usual = {"dataset": "own", "split": "test", "smoke_check": False, "function": None}
    usual |= {"text": f"도서관 {MARKUP}", "cluster": np.arange(400).astype(str)}
    usual |= {"groups": [["여성"], ["여성"], [f"$^${MARKUP}\x07"], []] * 100}
    rows = pd.DataFrame({"toxic": toxic, **usual, **columns})
    skill = {"combined": 1.5, "baseline": 0, "seeds_only": 4}
    scores = {model: rng.normal(gap * toxic) for model, gap in skill.items()}
    ours, *others = (Scored(model, values) for model, values in scores.items())
    return {
        "rows": rows,
        "scores": scores,
        "aucs": auc_table(rows, scores, 50, 0),
        "audit": audit(rows, ours, others, {}, resamples=200),
    }


def headlines(page):
    return re.findall(r'class="card (\w+)"', page)


@pytest.fixture(scope="module")
def page():
    slang = {"term": MARKUP, "status": "new", "count": 9, "earlier_count": 0, "flagged_share": None}
    detox = {"dataset": MARKUP, "system": "copy", "n": 5, "smoke_check": True}
    detox |= {"offence": 0.9, "meaning": 1, "fluency": np.nan, "j": 0.1}
    return render_report(
        **results(),
        funnels={MARKUP: {"generated": 1200, "kept": 0}, "Nothing": {"kept": 0}},
        slang=pd.DataFrame([slang]),
        detox=pd.DataFrame([detox]),
    )


def test_the_verdicts_come_first(page):
    assert headlines(page[: page.index("<h2>")]) == ["better", "worse"]


def test_the_page_is_self_contained_and_escaped(page):
    assert "<script" not in page
    assert "&lt;/script&gt; (smoke check)" in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data", "data"]


def test_examples_are_hidden_until_clicked(page):
    assert "도서관" in page
    assert "도서관" not in re.sub(r"<details>.*?</details>", "", page, flags=re.DOTALL)


def test_group_names_reach_the_chart_as_text(page):
    chart = base64.b64decode(re.findall(r'base64,([^"]+)', page)[1])
    labels = set(ElementTree.fromstring(chart).itertext())
    assert {"여성", rf"$^${MARKUP}\x07"} <= labels


def test_a_smoke_check_alone_proves_nothing():
    nothing = {"funnels": {}, "slang": pd.DataFrame(), "detox": pd.DataFrame()}
    page = render_report(**results(smoke_check=True), **nothing)
    assert headlines(page) == ["unproven", "unproven"]
    assert not re.search(r"\bown\b(?! (\(smoke check\)|labelled|threshold))", page.split("<img")[0])


def test_charts_come_as_png_even_when_a_set_has_one_class():
    found = results(dataset=["own"] * 399 + ["single"])
    charts = roc_chart(found["rows"], found["scores"], "png"), group_chart(found["aucs"], "png")
    for chart in charts:
        assert base64.b64decode(chart.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
