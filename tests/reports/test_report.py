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


def results(controls=("seeds_only",), **columns):
    toxic, rng = np.arange(400) % 2 == 1, np.random.default_rng(0)
    usual = {"dataset": "own", "split": "test", "smoke_check": False, "function": None}
    usual |= {"text": f"도서관 {MARKUP}", "cluster": np.arange(400).astype(str)}
    usual |= {"groups": [["여성"], ["여성"], [f"$^${MARKUP}\x07"], []] * 100}
    rows = pd.DataFrame({"toxic": toxic, **usual, **columns})
    skill = {"combined": 1.5, "baseline": 0, **dict.fromkeys(controls, 4)}
    scores = {model: rng.normal(gap * toxic) for model, gap in skill.items()}
    ours, *others = (Scored(model, values) for model, values in scores.items())
    return {
        "rows": rows,
        "scores": scores,
        "aucs": auc_table(rows, scores, 50, 0),
        "audit": audit(rows, ours, others, {}, resamples=200),
    }


NOTHING = {"funnels": {}, "slang": pd.DataFrame(), "detox": pd.DataFrame()}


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
    page = render_report(**results(smoke_check=True), **NOTHING)
    assert headlines(page) == ["unproven", "unproven"]
    assert not re.search(r"\bown\b(?! (\(smoke check\)|labelled|threshold))", page.split("<img")[0])


@pytest.mark.parametrize("controls", [(), ("own_only",)])
def test_the_page_needs_no_particular_control_and_opens_with_the_release(controls):
    empty = NOTHING | {"funnels": {"Pairs": {}}, "slang": pd.DataFrame(columns=["term"])}
    page = render_report(**results(controls), **empty, release=f"Release 3 {MARKUP}")
    assert len(headlines(page)) == 1 + len(controls)
    assert page.index("Release 3 &lt;script") < page.index('class="card')
    assert not re.search("Data funnel|Slang trends|Detoxifier", page)


def test_the_baselines_errors_stand_beside_ours_with_their_hidden_words():
    found = results(text=[f"case {n} with {'zorp' if n % 20 == 0 else 'tea'}" for n in range(400)])
    rows, right = found["rows"], found["rows"]["toxic"].to_numpy(float)
    scores = {"combined": right, "baseline": np.where(rows["text"].str.contains("zorp"), 1, right)}
    ours, theirs = (Scored(model, values, threshold=0.5) for model, values in scores.items())
    found |= {"scores": scores, "audit": audit(rows, ours, [theirs], {}, resamples=200)}
    page = render_report(**found, **NOTHING)
    baseline, combined, *_ = page.split("Worst errors")[1].split("<section>")[1:]
    assert "20 of 200" in baseline and "0 of 200" in combined
    assert re.findall(r"<tr><td>(\w+)<td>20<td>20", baseline) == ["zorp"]
    assert "zorp" not in re.sub(r"<details>.*?</details>", "", page, flags=re.DOTALL)


def test_a_function_that_is_worse_is_named_with_the_cause():
    found = results(function=["threat" if n % 8 == 1 else "other" for n in range(400)])
    rows, right = found["rows"], found["rows"]["toxic"].to_numpy(float)
    scores = {"combined": np.where(rows["function"] == "threat", 0.4, right), "baseline": right}
    ours, theirs = (Scored(model, values, threshold=0.5) for model, values in scores.items())
    found |= {"scores": scores, "audit": audit(rows, ours, [theirs], {}, resamples=200)}
    page = render_report(**found, **NOTHING)
    assert headlines(page) == ["worse"]
    assert "threat in own (misses +100.0" in page


def test_charts_come_as_png_even_when_a_set_has_one_class():
    found = results(dataset=["own"] * 399 + ["single"])
    charts = roc_chart(found["rows"], found["scores"], "png"), group_chart(found["aucs"], "png")
    for chart in charts:
        assert base64.b64decode(chart.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
