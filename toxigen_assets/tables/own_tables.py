"""A community's tables, with each row's own time and conversation where the file has them."""

from pathlib import Path

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.progress import log
from toxigen_assets.tables.columns import key, listed
from toxigen_assets.tables.labelled import read_labelled_with_cells, stream_texts_with_cells
from toxigen_assets.tables.table_source import TableSource

# In order of preference.
_USUAL = {
    "time": "timestamp created_utc created_at created posted_at published_at sent_at datetime date"
    " time 작성일 날짜",
    "conversation": "conversation conversation_id thread thread_id match match_id link_id",
}
_EARLIEST = pd.Timestamp("1980-01-01", tz="UTC")  # before it, a number is a count of something


def read_comments(source: TableSource, root: Path) -> pd.DataFrame:
    """Columns: text and time."""
    chunks = [
        pd.DataFrame(
            {"text": texts, "time": _column(cells, "time", source.time_column, source)}, dtype="str"
        )
        for texts, cells in stream_texts_with_cells(source, root)
    ]
    rows = pd.concat(chunks, ignore_index=True)
    return rows.assign(time=_times(rows["time"], source))


def read_own_labels(source: TableSource, root: Path) -> pd.DataFrame:
    """The columns of `read_labelled`, with time and conversation."""
    rows, cells = read_labelled_with_cells(source, root, purpose="training")
    talk = _column(cells, "conversation", source.conversation_column, source)
    written = pd.Series(_column(cells, "time", source.time_column, source), rows.index, "str")
    return rows.assign(
        time=_times(written, source), conversation="" if talk is None else talk.str.strip()
    )


def _column(
    cells: pd.DataFrame, role: str, chosen: str | None, source: TableSource
) -> pd.Series | None:
    """An empty `chosen` says that there is none."""
    places = {key(name): at for at, name in enumerate(cells.columns)}
    if chosen and key(chosen) not in places:
        raise UserError(
            f"{source.location} has no column {chosen!r}. Its columns are "
            f"{listed(cells.columns)}. Name one with `{role}_column`."
        )
    names = _USUAL[role].split() if chosen is None else [chosen] * bool(chosen)
    return next((cells.iloc[:, places[key(name)]] for name in names if key(name) in places), None)


def _times(cells: pd.Series, source: TableSource) -> pd.Series:
    unknown = pd.Series(pd.NaT, cells.index, "datetime64[us, UTC]")
    if (written := cells.dropna().str.strip().loc[lambda cell: cell != ""]).empty:
        return unknown
    readings = [times.where(times >= _EARLIEST) for times in _readings(written)]
    best, *others = sorted(readings, key=lambda times: -times.count())
    rivals = [times for times in others if times.count() == best.count() and not times.equals(best)]
    if 2 * best.count() > len(written) and not rivals:
        return best.astype(unknown.dtype).reindex(cells.index)
    problem = "could be day first or month first" if best.count() and rivals else "are unreadable"
    message = (
        f"{source.location}: its times {problem}. Write them as "
        "2026-12-31 or 2026-12-31T23:59, or as seconds since 1970."
    )
    if source.time_column:
        raise UserError(message)
    log.warning(f"{message} Until then its rows count as undated.")
    return unknown


def _readings(written: pd.Series) -> list[pd.Series]:
    """Each way in which the column could be meant."""
    if 2 * written.str.match(r"\d{4}([-/.]|[01]\d[0-3]\d$)").sum() > len(written):
        return [pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")]
    numbers = pd.to_numeric(written, errors="coerce")
    if 2 * numbers.count() > len(written):
        seconds = numbers.where(numbers < 1e11, numbers / 1000).where(numbers.abs() < 1e13)
        return [pd.to_datetime(seconds.round().where(seconds < 9e9), unit="s", utc=True)]
    parts = written.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b(.*)")
    if 2 * parts[0].count() <= len(written):  # such as "Mon, 4 Jan 2027"
        named = written.where(written.str.contains(r"[A-Za-z]{3}.*\d{4}"))
        return [pd.to_datetime(named, format="mixed", utc=True, errors="coerce")]
    year = parts[2].where(parts[2].str.len() == 4, "20" + parts[2])
    ordered = [year + "-" + parts[month] + "-" + parts[1 - month] + parts[3] for month in (0, 1)]
    # With the year first, an impossible month would be taken for the day.
    possible = [pd.to_numeric(parts[month]) <= 12 for month in (0, 1)]
    return [
        pd.to_datetime(text.where(fits), format="mixed", utc=True, errors="coerce")
        for text, fits in zip(ordered, possible, strict=True)
    ]
