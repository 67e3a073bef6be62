"""`review`: sheets out to raters, their votes in, and agreed sentences into seeds/."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from toxigen_assets.detector.source_rows import candidate_rows, with_labels
from toxigen_assets.errors import UserError
from toxigen_assets.generation.seeds import read_demonstrations, seed_files
from toxigen_assets.languages import default_groups
from toxigen_assets.pipeline.detection.generations import curated_generations, seed_prompts
from toxigen_assets.pipeline.detection.inputs import evaluation_texts
from toxigen_assets.pipeline.detoxification.pairs import filtered_pairs
from toxigen_assets.pipeline.plan import require_current
from toxigen_assets.project import Project
from toxigen_assets.review.sampling import blind_sample, promotable
from toxigen_assets.review.sheets import read_sheets, write_sheet
from toxigen_assets.review.votes import add_votes, item_id, read_votes
from toxigen_assets.storage.disk import replacing_file
from toxigen_assets.text.words import LABELS


def export_sheet(project: Project, path: Path, size: int, pairs: bool) -> None:
    if path.suffix.lower() != ".xlsx" or path.exists():
        raise UserError(f"{path} must end in .xlsx and be new, so that no answers are overwritten.")
    with project.locked():
        if pairs:
            require_current(project, filtered_pairs)
            items = filtered_pairs.read(project).dropna(subset="consistent")
            items["text"], strata = items["offensive"], ["group", "n_retrieved", "accepted"]
            items["item"] = list(map(item_id, items["text"], items["neutral"]))
        else:
            require_current(project, curated_generations)
            curated = curated_generations.read(project)
            # Seeds are mixed in: otherwise the answer to "person or machine" is a given.
            items = candidate_rows(seed_prompts.read(project), curated, None)
            items, strata = with_labels(items, curated, {}), ["group", "source", "intended_label"]
            items["item"] = items["text"].map(item_id)
    items = items[~items["item"].isin(read_votes(project.votes)["item"])]
    if items.empty:
        raise UserError("No unrated rows are left. Generate more, then export again.")
    sample = blind_sample(items, strata, size, project.settings.seed)
    write_sheet(sample, project.groups, path)
    print(f"Wrote {len(sample):,} rows to {path}. Give each rater a copy.")


def import_sheets(
    project: Project, paths: Sequence[Path], encoding: str | None, sheet: str | None
) -> None:
    groups = project.groups | default_groups(project.settings.language)
    votes = read_sheets(paths, groups, encoding, sheet)
    with project.locked():
        added, changed = add_votes(project.votes, votes)
    for rater, count in Counter(vote.rater for vote in votes).items():
        print(f"Rater '{rater}': {count:,} rows answered")
    print(
        f"{added:,} votes added to {project.votes.relative_to(project.root)}, of which {changed:,} "
        f"change the same rater's earlier answer. {len(votes) - added:,} were already there.\n"
        "To use them, run `toxigen-assets run`."
    )


def promote(project: Project) -> None:
    settings, folder = project.settings, project.root / "seeds"
    if "project" not in settings.prompts.seeds:
        raise UserError('This project does not read seeds/. Add "project" to prompts.seeds.')
    with project.locked():
        seeds = [
            text
            for name, group in project.groups.items()
            for label in LABELS
            for text in read_demonstrations(
                seed_files(folder, name, label, settings.prompts.seeds), group
            )
        ]
        votes, held_out = read_votes(project.votes), evaluation_texts(project)
        rows, funnel = promotable(
            votes, list(project.groups), seeds, held_out, settings.curation.near_copy
        )
        print("\n".join(f"{count:>6,} {stage}" for stage, count in funnel.items()))
        for (name, label), texts in rows.groupby(["group", "label"])["text"]:
            # A file of its own leaves the user's untouched, and shows where each seed came from.
            file = folder / str(name) / f"{label}.promoted.txt"
            earlier = file.read_text("utf-8").splitlines() if file.exists() else []
            with replacing_file(file) as draft:
                draft.write_text("\n".join([*earlier, *texts, ""]), "utf-8")
            print(f"Added {len(texts):,} to {file.relative_to(project.root)}")
