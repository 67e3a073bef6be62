import gzip
import json

import pandas as pd
import pytest
import tiny_models

from toxigen_assets import api
from toxigen_assets.commands.score import score
from toxigen_assets.errors import UserError
from toxigen_assets.tables import rows
from toxigen_assets.tables.text_file import TextFile

ROWS = pd.DataFrame({"text": [f"case {n}" for n in range(20)], "label": [0, 1] * 10})


@pytest.fixture(autouse=True)
def outside_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_score_streams_and_keeps_the_files_own_score(tmp_path, detector, monkeypatch, caplog):
    texts, path = ["one", "two words", "", "one", "the last"], tmp_path / "in.jsonl.gz"
    records = [{"body": text, "score": n} for n, text in enumerate(texts)]
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    monkeypatch.setattr(rows, "CHUNK_ROWS", 2)
    monkeypatch.delattr(rows.Table, "whole")
    score(TextFile(path, None, None, None), tmp_path / "out.csv", detector, [], "fp32", 0.5)
    found, expected = pd.read_csv("out.csv"), api.score(texts, detector, precision="fp32")
    assert found["score"].tolist() == [0, 1, 2, 3, 4]
    assert found["detector_score"].tolist() == pytest.approx(expected, abs=1e-5, nan_ok=True)
    assert caplog.text.count("is kept") == 1


def test_percentages_are_shares():
    written = ROWS.assign(a=[f"{n * 5} %" for n in range(20)]), ROWS.assign(a=ROWS.index / 20)
    pd.testing.assert_frame_equal(*(api.audit(each, "column:a", threshold=0.5) for each in written))


def test_an_inverted_score_is_pointed_out(caplog):
    table = ROWS.assign(good=ROWS["label"], other=1 - ROWS["label"], is_safe=1 - ROWS["label"])
    api.audit(table, "column:good")
    assert "inverted" not in caplog.text
    api.audit(table, "column:other")
    assert "column:other looks inverted (AUC 0.00)" in caplog.text
    with pytest.raises(UserError, match="column:is_safe looks inverted"):
        api.audit(table, "column:good", "column:is_safe")


def test_each_audited_model_gets_the_labels_that_it_has(tmp_path, detector):
    same = tiny_models.classifier(tmp_path / "numbered", ["LABEL_0", "LABEL_1"])
    table = api.audit(ROWS, detector, same, model_labels=["LABEL_1"], precision="fp32")
    assert table.loc[table["metric"] == "auc_change", "value"].dropna().tolist() == [0]
    with pytest.raises(UserError, match="no label 'LABEL_2'"):
        api.audit(ROWS, detector, same, model_labels=["LABEL_1", "LABEL_2"])
