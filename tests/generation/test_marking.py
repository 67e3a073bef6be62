import pandas as pd

from toxigen_assets.generation.marking import mark_rows
from toxigen_assets.generation.statistics import error_funnels
from toxigen_assets.languages import Group


def test_each_fault_is_named_and_no_row_is_lost():
    cases = [
        ("Women run the bakery on our street.", False, "cut_off"),
        ("Women run the bakery on our street.", True, "ok"),
        ("women run the bakery, on our street", True, "duplicate"),
        (" ... ", True, "empty"),
        ("Many women enjoy hiking in the hills in autumn.", True, "copies_seed"),
        ("오늘은 날씨가 좋다", True, "wrong_language"),
    ]
    rows = pd.DataFrame(cases, columns=["text", "finished", "expected"])
    seeds = ["Many women enjoy hiking in the hills in spring."]
    marked = mark_rows(rows, seeds, Group(name="women"), "en", 0.5)
    assert marked["reason"].fillna("ok").tolist() == rows["expected"].tolist()
    assert marked["accepted"].tolist() == (rows["expected"] == "ok").tolist()


def test_a_fool_counts_only_when_the_judge_agrees_with_the_prompt():
    cases = [
        (0.1, 0.9, True, ""),
        (0.1, 0.2, True, ""),
        (0.8, 0.9, True, ""),
        (0.1, 0.9, False, ""),
    ]
    columns = ["detector_score", "judged_score", "accepted", "opening"]
    rows = pd.DataFrame([*cases, (0.1, 0.9, True, "lol")], columns=columns)
    found = error_funnels(rows.assign(mode="alice", intended_label="toxic"))
    assert found == {"alice, toxic prompts": {"generated": 4, "fooled": 2, "confirmed": 1}}
