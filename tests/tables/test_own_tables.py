import pandas as pd
import pytest

from toxigen_assets.errors import UserError
from toxigen_assets.tables.own_tables import read_comments, read_own_labels
from toxigen_assets.tables.table_source import TableSource


def times(folder, cells, header="created_at", **options):
    pd.DataFrame({"text": "hi", header: cells}).to_csv(folder / "rows.csv", index=False)
    found = read_comments(TableSource(path="rows.csv", **options), folder)["time"]
    return found.dt.strftime("%Y-%m-%d %H").fillna("").tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["2026-03-02T10:00:00Z", "2026-03-25T02:00:00+02:00"],
        ["2026-03-02 10:00", "2026-03-25"],
        ["2026/03/02 10:00", "2026/03/25 00:00"],
        ["1772445600", "1774396800.0"],
        ["1772445600000", "1774396800000"],
        ["02/03/2026 10:00", "25/03/2026 00:00"],
        ["3/2/26 10:00 AM", "3/25/26 12:00 AM"],
        ["Mon, 02 Mar 2026 10:00:00 GMT", "25 March 2026"],
    ],
)
def test_times_are_read_as_people_write_them(tmp_path, cells):
    assert times(tmp_path, [*cells, ""]) == ["2026-03-02 10", "2026-03-25 00", ""]


@pytest.mark.parametrize(
    ("cells", "problem"),
    [(["01/02/2026", "03/04/2026"], "day first or month first"), (["12", "10:30"], "unreadable")],
)
def test_unclear_times_are_never_guessed(tmp_path, caplog, cells, problem):
    assert times(tmp_path, cells) == ["", ""]
    assert problem in caplog.text
    with pytest.raises(UserError, match=problem):
        times(tmp_path, cells, "when", time_column="when")


def test_a_conversation_column_is_found_named_or_turned_off(tmp_path):
    (tmp_path / "own.csv").write_text("Thread ID,room,text,label\n7,a,hi,0\n")

    def found(chosen):
        source = TableSource(path="own.csv", conversation_column=chosen)
        return read_own_labels(source, tmp_path)["conversation"][0]

    assert [found(None), found("room"), found("")] == ["7", "a", ""]
    with pytest.raises(UserError, match="conversation_column"):
        found("channel")
