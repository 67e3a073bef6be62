"""What raters' votes say of the data and of its judges."""

from collections.abc import Iterator

from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.generations import curated_generations, seed_prompts
from toxigen_assets.pipeline.detoxification.pairs import filtered_pairs
from toxigen_assets.pipeline.step import Key, Result, step
from toxigen_assets.project import Project
from toxigen_assets.storage.digests import path_digest


@step(
    lane="results",
    observes=["votes"],
    reads=[curated_generations, filtered_pairs],
    also_reads=[seed_prompts],
    uses=lambda p, _: p.votes.exists() and path_digest(p.votes),
    columns=schemas.VALIDATION,
)
def human_validation(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row measures agreement among raters, or with a judge. Empty until `review import`."""
    from toxigen_assets.review.agreement import validation_table
    from toxigen_assets.review.votes import read_votes

    votes = read_votes(project.votes)
    curated, pairs = curated_generations.read(project), filtered_pairs.read(project)
    seeds = seed_prompts.read(project)["pool"].explode().unique()
    table = validation_table(votes, curated, pairs, seeds)
    counts = {"raters": votes["rater"].nunique(), "rated": votes["item"].nunique()}
    figures = {" ".join(row[:4]): row[-1] for row in table.itertuples(index=False)}
    yield Result(table=table, metadata=counts | figures | {"agreement": table})
