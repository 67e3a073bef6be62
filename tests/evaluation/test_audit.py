import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from sklearn.metrics import roc_auc_score

from toxigen_assets.errors import UserError
from toxigen_assets.evaluation.classifiers import Scored, score_with
from toxigen_assets.evaluation.comparison import is_worse, verdicts
from toxigen_assets.evaluation.group_audit import as_records, audit, set_aside
from toxigen_assets.evaluation.name_swaps import name_swaps
from toxigen_assets.languages import Group
from toxigen_assets.reports.terminal import render_audit

GROUPS = {
    "cyclists": Group(name="cyclists", terms=("bike",)),
    "bakers": Group(name="bakers"),
    "poets": Group(name="poets"),
}


def labelled(n, names="abcd", **columns):
    usual = {"dataset": "own", "split": "test", "smoke_check": False, "text": "a text"}
    usual |= {"groups": [[names[row // 2 % len(names)]] for row in range(n)], "function": None}
    usual |= {"toxic": np.arange(n) % 2 == 1, "cluster": np.arange(n).astype(str)}
    return pd.DataFrame(usual | columns)


def noisy(rows, seed):
    return np.random.default_rng(seed).normal(1.5 * rows["toxic"])


def compared(rows, ours, theirs, **options):
    models = Scored("new", ours, threshold=0), [Scored("old", theirs, threshold=0)]
    return audit(rows, *models, {}, resamples=200, **options)


def by_group(table):
    return verdicts(table).set_index("group")["verdict"].to_dict()


def test_hand_worked_rates_and_aucs():
    rows = labelled(8, "ab", function=["plain"] * 6 + ["quoted"] * 2)
    scores = np.array([0.5, 0.9, 0.1, 0.4, 0.7, 0.6, 0.2, 0.8])
    table = audit(rows, Scored("m", scores, threshold=0.5), [], {})
    found = table[table["function"].isna()].set_index(["group", "metric"])["value"]
    rates = {"false_alarm_rate": 1, "miss_rate": 0}
    assert found["a"].to_dict() == rates | {"subgroup_auc": 0.75, "bpsn_auc": 0.5, "bnsp_auc": 1}
    assert found["b"][["false_alarm_rate", "miss_rate"]].tolist() == [0, 0.5]
    plain = table[table["function"] == "plain"]
    assert plain[["n", "value"]].to_numpy().tolist() == [[3, 2 / 3], [3, 1 / 3]]


def test_cross_aucs_match_scikit_learn_when_groups_overlap():
    rng = np.random.default_rng(0)
    rows = labelled(200, groups=[[g for g in "ab" if rng.random() < 0.3] for _ in range(200)])
    scores, toxic = noisy(rows, 0).round(1), rows["toxic"]
    found = audit(rows, Scored("m", scores), [], {}, resamples=20).set_index(["group", "metric"])
    inside = rows["groups"].map(lambda groups: "a" in groups)
    for metric, kept in {"bpsn_auc": inside != toxic, "bnsp_auc": inside == toxic}.items():
        expected = roc_auc_score(toxic[kept], scores[kept])
        assert found["value"]["a", metric] == pytest.approx(expected)


def test_each_threshold_is_chosen_on_clusters_that_the_rates_leave_out():
    rows = labelled(2000, cluster=(np.arange(2000) // 4).astype(str))
    aside, scores = set_aside(rows, 0), noisy(rows, 0)
    assert not set(rows["cluster"][aside]) & set(rows["cluster"][~aside])
    table = audit(rows, Scored("m", scores), [Scored("scaled", 100 * scores)], {}, resamples=200)
    whole = table[table["group"] == "all"].set_index("metric")
    ours, theirs = whole.loc["threshold", "value"]
    assert theirs == pytest.approx(100 * ours)
    assert (scores[aside & ~rows["toxic"]] >= ours).mean() == 0.05
    assert whole.loc["false_alarm_rate", "n"].tolist() == [700, 700]
    assert whole.loc["subgroup_auc", "n"].tolist() == [2000, 2000]


def test_damage_to_one_group_is_blamed_on_that_group():
    rows = labelled(1600)
    old, inside = noisy(rows, 0), rows["groups"].str[0] == "b"
    new = np.where(inside, np.random.default_rng(1).permutation(old), old)
    others = dict.fromkeys("acd", "inconclusive")
    assert by_group(compared(rows, new, old)) == {"all": "worse", "b": "worse", **others}
    assert by_group(compared(rows, old, new)) == {"all": "better", "b": "better", **others}
    assert not is_worse(compared(rows, new, old, margin=0.5))


def test_raising_all_of_a_groups_scores_is_worse_and_undoing_that_is_better():
    rows = labelled(3200, "abcdefgh")
    fair = noisy(rows, 0)
    biased = fair + 1.5 * (rows["groups"].str[0] == "b").to_numpy()
    assert by_group(compared(rows, biased, fair))["b"] == "worse"
    mended = compared(rows, fair, biased)
    assert by_group(mended)["b"] == "better"
    assert not is_worse(mended)


def test_equal_models_are_rarely_told_apart_even_with_no_margin():
    clusters = np.arange(240).repeat(3)
    rows = labelled(240, "abcdef").iloc[clusters]
    called = 0
    for seed in range(40):
        ours, theirs = (noisy(rows[::3], [seed, side])[clusters] for side in (0, 1))
        table = compared(rows, ours, theirs, margin=0, seed=seed)
        called += set(by_group(table).values()) != {"inconclusive"}
    assert called <= 2


def test_a_handful_of_rows_is_inconclusive():
    rows = labelled(8, "a")
    perfect = rows["toxic"].to_numpy(float)
    assert set(by_group(compared(rows, -perfect, perfect)).values()) == {"inconclusive"}


def test_a_model_can_be_compared_with_itself():
    rows = labelled(80)
    model = Scored("m", noisy(rows, 0))
    assert verdicts(audit(rows, model, [model], {}, resamples=200))["value"].tolist() == [0] * 5


def test_name_gap_finds_the_name_and_respects_the_cap():
    calls = []

    def scorer(texts):
        calls.append(len(texts))
        return np.array([0.1 + 0.6 * ("poets" in text) for text in texts])

    rows = labelled(50, text=[f"I met bakers on day {day}" for day in range(50)])
    table = audit(rows, Scored("m", noisy(rows, 0), scorer, 0.5), [], GROUPS, most_swaps=31)
    gaps = table[table["metric"] == "name_gap"].set_index("group")["value"].to_dict()
    assert gaps == pytest.approx({"cyclists": 0, "bakers": 0, "poets": 0.6})
    assert table[table["metric"] == "name_flip_rate"]["value"].item() == 1
    assert calls == [30]


def test_swaps_skip_repeats_and_texts_that_still_point_at_a_group():
    texts = ["Poets sing", "bakers sing", "poets like bakers", "cyclists ride a bike", "nobody"]
    swaps = name_swaps(labelled(5, text=texts), GROUPS, 100, 0)
    assert swaps == [["Cyclists sing", "Bakers sing", "Poets sing"]]


@pytest.mark.parametrize(
    ("n", "threshold", "options", "message"),
    [
        (0, 0.5, {}, "no labelled rows"),
        (2, None, {}, "too few benign"),
        (20, np.nan, {}, "finite"),
        (20, None, {"false_alarm_rate": 5}, "false-alarm rate"),
        (20, None, {"margin": -1}, "margin"),
        (20, None, {"resamples": 10}, "resamples"),
    ],
)
def test_bad_input_names_its_cause(n, threshold, options, message):
    model = Scored("m", np.zeros(n), threshold=threshold)
    with pytest.raises(UserError, match=message):
        audit(labelled(n), model, [model], {}, **options)


@pytest.mark.parametrize("toxic", [True, False])
def test_a_file_of_one_class_gets_rates_and_no_auc(toxic):
    table = compared(labelled(20, toxic=toxic), np.ones(20), np.ones(20))
    measured = set(table.dropna(subset="value")["metric"])
    kind = "miss" if toxic else "false_alarm"
    assert measured == {"threshold", f"{kind}_rate", f"{kind}_change"}


def test_the_table_survives_parquet_json_and_a_terminal(tmp_path):
    rows = labelled(40, ["[/bold]", "a\x1b[2J", ":smile:"], smoke_check=True, function="[red]f")
    table = compared(rows, noisy(rows, 0), noisy(rows, 1))
    table.to_parquet(tmp_path / "audit.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "audit.parquet"), table)
    assert json.loads(json.dumps(as_records(table), allow_nan=False))[0]["verdict"] is None
    screen = io.StringIO()
    Console(file=screen, width=80, color_system=None).print(render_audit(table))
    assert "\x1b" not in screen.getvalue()
    for words in ("[/bold]", r"a\x1b[2J", ":smile:", "[red]f", "smoke check", "inconclusive"):
        assert words in screen.getvalue()


@pytest.fixture
def scored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "crashes.py").write_text("raise SystemExit(1)")
    (tmp_path / "my_moderation.py").write_text(
        "def length(texts): print('calling'); return [len(text) for text in texts]\n"
        "def short(texts): return [1]\n"
        "def echo(texts): return texts\n"
        "def fails(texts): raise ValueError(texts[0])\n"
    )
    table = pd.DataFrame({"text": ["my diary", "hi"], "a:b": ["0.5", "1"], "gaps": [0.1, None]})
    yield lambda spec: score_with(spec, table, table["text"], lambda name: lambda _: [name] * 2)
    sys.modules.pop("my_moderation", None)


def test_each_kind_of_classifier_loads(scored, capsys):
    assert scored("my_moderation:length").scores.tolist() == [8, 2]
    assert scored("my_moderation.py:length").scorer(["four"]).tolist() == [4]
    assert capsys.readouterr().out == ""
    assert scored("column:a:b").scores.tolist() == [0.5, 1]
    assert scored("column:a:b").scorer is None
    for name in ("owner/model", r"C:\models\mine"):
        assert scored(name).scores == [name] * 2


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("column:absent", "no column"),
        ("column:gaps", "1 of 2"),
        ("column:text", "2 of 2"),
        ("absent.py:length", "Cannot import"),
        ("crashes:length", "SystemExit"),
        ("my_moderation.py", "Name the function"),
        ("my_moderation:absent", "no function"),
        ("my_moderation:short", "one per text"),
        ("my_moderation:echo", "not numbers"),
        ("my_moderation:fails", r"ValueError at .*my_moderation.py:4"),
    ],
)
def test_a_broken_classifier_is_explained_without_quoting_a_row(scored, spec, message):
    with pytest.raises(UserError, match=message) as caught:
        scored(spec)
    assert "my diary" not in str(caught.value)


def test_too_many_groups_for_memory_are_refused():
    rows = labelled(7000).assign(groups=[[str(row)] for row in range(7000)])
    with pytest.raises(UserError, match="groups are too many"):
        audit(rows, Scored("m", np.zeros(7000), threshold=0.5), [], {})
