"""The steps that read what a community brings: its comments, labels, votes and policy."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from toxigen_assets.catalog import EVERYDAY
from toxigen_assets.detector.policy import DEFAULT_POLICY, INSULTS, THREATS, Policy, read_policy
from toxigen_assets.errors import UserError
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.step import Files, Key, Result, step
from toxigen_assets.progress import log
from toxigen_assets.project import Project
from toxigen_assets.tables.table_source import TableSource
from toxigen_assets.text.words import require_language

if TYPE_CHECKING:
    import pandas as pd

_NOT_COMMENTS = ("readme", "thumbs", "desktop")
_UNFINISHED = (".crdownload", ".part", ".partial", ".download", ".tmp")


def _corpus_files(project: Project) -> list[TableSource]:
    """Hidden files, a spreadsheet's lock and what a system or browser leaves are not comments."""
    found = (file.relative_to(project.root) for file in project.root.glob("slang_corpus/**/*"))
    return [
        TableSource(path=file.as_posix())
        for file in sorted(found)
        if not (project.root / file).is_dir()
        and file.stem.lower() not in _NOT_COMMENTS
        and file.suffix.lower() not in _UNFINISHED
        and not any(part.startswith((".", "~$")) for part in file.parts)
    ]


def slang_sources(project: Project) -> list[TableSource]:
    # A file that is listed too is read with the options given there.
    listed = project.settings.slang.sources
    paths = {Path(source.path) for source in listed}
    return [*(file for file in _corpus_files(project) if Path(file.path) not in paths), *listed]


@step(
    lane="detection",
    version=1,
    files=Files("slang_files", "slang_corpus/, and the tables in slang.sources.", slang_sources),
    columns=schemas.COMMUNITY,
    scheduled=True,
    private=True,
)
def community_comments(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a cleaned comment of any length that one of the sources holds now."""
    from toxigen_assets.slang.corpus import collect_comments

    previous = community_comments.previous(project)
    earlier = previous if previous is not None else _format_1_comments(project)
    from_folder = earlier is not None and earlier["source"].str.startswith("slang_corpus/").any()
    if from_folder and not (project.root / "slang_corpus").is_dir():
        raise UserError(
            "slang_corpus/ is missing. Restore it, or create it empty to drop its comments."
        )
    comments, dropped = collect_comments(
        read_sources(project), earlier, datetime.now(UTC), project.settings.language
    )
    if previous is None and earlier is not None and len(earlier):
        comments = _backdated(comments, earlier, project)
    if earlier is not None:
        _erase(project, set(earlier["text"][~earlier["id"].isin(comments["id"])]), comments)
    metadata = {f"dropped as {reason}": count for reason, count in dropped.items()}
    metadata["new"] = int((~comments["id"].isin([] if earlier is None else earlier["id"])).sum())
    metadata["with a time of their own"] = comments["time"].count()
    yield Result(table=comments, metadata=metadata)


def read_sources(project: Project) -> "pd.DataFrame":
    import pandas as pd

    from toxigen_assets.tables.own_tables import read_comments

    nothing = pd.DataFrame({"text": [], "source": [], "time": pd.to_datetime([], utc=True)})
    tables = [
        read_comments(source, project.root).assign(source=source.name or source.location)
        for source in slang_sources(project)
    ]
    return pd.concat(tables or [nothing], ignore_index=True)


def _format_1_comments(project: Project) -> "pd.DataFrame | None":
    """Projects made before this step kept their first-seen dates in `slang_comments` alone."""
    from toxigen_assets.pipeline.detoxification.comments import slang_comments

    return slang_comments.previous(project)


def _backdated(
    comments: "pd.DataFrame", earlier: "pd.DataFrame", project: Project
) -> "pd.DataFrame":
    """Format 1 dropped short and long comments, which must not look like this week's."""
    from toxigen_assets.slang.corpus import length_faults

    slang = project.settings.slang
    dropped = length_faults(comments["text"], slang.min_words, slang.max_words).notna()
    dates = comments["first_seen"].mask(dropped, earlier["first_seen"].min())
    return comments.assign(first_seen=dates).sort_values(["first_seen", "id"])


def _erase(project: Project, deleted: set[str], comments: "pd.DataFrame") -> None:
    """A deleted comment goes at once, from tables that this refresh will not rebuild too."""
    from toxigen_assets.detector.labelling import excerpt
    from toxigen_assets.pipeline.plan import STEPS

    if deleted:
        for later in STEPS:
            if later.private and community_comments in later.lineage(project)[:-1]:
                later.erase(project, deleted | set(map(excerpt, deleted)))
        ids = set(comments["id"])
        project.cache("pairs").discard(lambda pair: not ids.issuperset(pair["retrieved_ids"]))


@step(
    lane="detection",
    version=1,
    files=Files(
        "labelled_files",
        "The tables in community.labelled.",
        lambda p: p.settings.community.labelled,
    ),
    columns=schemas.OWN_LABELS,
    private=True,
)
def community_labels(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a row of your labelled tables: to train on, to choose a threshold, or to test."""
    import pandas as pd

    from toxigen_assets.detector.own_rows import split_labels
    from toxigen_assets.tables.own_tables import read_own_labels

    tables = []
    for source in project.settings.community.labelled:
        rows = read_own_labels(source, project.root)
        require_language(rows["text"], project.settings.language, source.location)
        tables.append(rows.assign(dataset=source.title))
    if not tables:
        yield Result(table=pd.DataFrame(columns=list(schemas.OWN_LABELS)))
        return
    previous = community_labels.previous(project)
    earlier = {} if previous is None else dict(zip(previous["id"], previous["use"], strict=True))
    rows = split_labels(pd.concat(tables, ignore_index=True), earlier).sort_values("id")
    uses = rows.groupby(["dataset", "use"], as_index=False)["toxic"].agg(rows="size", toxic="sum")
    yield Result(table=rows, metadata={"uses": uses})


@step(
    lane="detection",
    version=1,
    files=Files(
        "votes",
        "Raters' answers, in reviews/votes.jsonl.",
        lambda p: [TableSource(path=str(p.votes.relative_to(p.root)))],
    ),
    columns=schemas.VOTES,
)
def human_votes(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a rater's latest answers about one item. It holds no text."""
    from toxigen_assets.review.votes import read_votes

    votes = read_votes(project.votes)
    kind = votes["neutral"].eq("").map({True: "sentences", False: "pairs"})
    votes = votes.assign(kind=kind.mask(votes["comment"].astype(bool), "comments"))
    counts = {"raters": votes["rater"].nunique(), "rated": votes["item"].nunique()}
    yield Result(table=votes, metadata=counts)


def rated_labels(project: Project, texts: "pd.Series") -> "pd.Series":
    """The raters' majority for each text; null where there is none."""
    import pandas as pd

    from toxigen_assets.review.votes import human_labels, item_id

    labels = human_labels(human_votes.read(project))
    found = [labels.get(item_id(text)) for text in texts.tolist()] if labels else None
    return pd.Series(found, texts.index, "str")


@step(
    lane="detection",
    version=1,
    files=Files("policy_file", "policy.toml.", lambda _: [TableSource(path="policy.toml")]),
    uses=lambda p, _: [p.trains_on(EVERYDAY), DEFAULT_POLICY.read_text("utf-8")],
    columns=schemas.POLICY,
    checks={"every_rule_acts": "Each phrase names a rule that has a labeller, or has examples."},
    private=True,
)
def policy_rules(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a phrase of the policy, with how it acts on labels, or one of its examples."""
    import pandas as pd

    policy = read_policy(project.root / "policy.toml")
    examples = [one.text for one in policy.examples]
    require_language(examples, project.settings.language, "policy.toml")
    rows = []
    for label, phrases in {"toxic": policy.toxic, "allowed": policy.allowed}.items():
        toxic = label == "toxic"
        # Only demonstrations can show the detector an insult or a threat as allowed.
        mute = () if toxic or project.trains_on(EVERYDAY) else (INSULTS, THREATS)
        shown = [one.text for one in policy.examples if one.toxic == toxic]
        for phrase in phrases:
            rules = [rule for rule in policy.acting_rules(phrase, toxic) if rule not in mute]
            rows.append((phrase, label, ", ".join(rules) or ("examples" if shown else None), False))
        rows += [(text, label, "examples", True) for text in shown]
    table = pd.DataFrame(rows, columns=list(schemas.POLICY))
    for phrase in (idle := table["text"][table["acts_through"].isna()]):
        log.warning(f"policy.toml: {phrase!r} has no effect. Give it a few `examples`.")
    phrases_shown = table[~table["example"].astype(bool)].drop(columns="example")
    metadata = {"forbidden": ", ".join(sorted(policy.forbidden)), "examples": len(examples)}
    yield Result(
        table=table,
        metadata=metadata | {"phrases": phrases_shown.fillna("nothing")},
        checks={"every_rule_acts": idle.empty},
        facts=policy,
    )


def policy_of(project: Project) -> Policy:
    return policy_rules.facts(project, Policy)
