"""Every step, and which partitions a request needs."""

from collections.abc import Collection

from toxigen_assets.errors import UserError
from toxigen_assets.pipeline import results
from toxigen_assets.pipeline.detection import checkpoints, generations, inputs
from toxigen_assets.pipeline.detoxification import comments, detoxifier, pairs
from toxigen_assets.pipeline.step import Key, Step
from toxigen_assets.pipeline.validation import human_validation
from toxigen_assets.project import GENERAL, Project

STEPS = [
    inputs.evaluation_sets,
    inputs.baseline_detector,
    generations.seed_prompts,
    generations.raw_generations,
    generations.alice_generations,
    generations.curated_generations,
    checkpoints.training_set,
    checkpoints.hatebert_checkpoint,
    results.auc_tables,
    results.bias_audit,
    comments.slang_comments,
    comments.slang_vector_store,
    comments.slang_trends,
    pairs.neutral_sentences,
    pairs.candidate_pairs,
    pairs.filtered_pairs,
    pairs.pair_quality,
    detoxifier.detoxifier,
    detoxifier.detox_tables,
    human_validation,
    results.report,
]
LANES = ["detection", "detoxification"]


def plan(
    project: Project, names: Collection[str], groups: Collection[str]
) -> dict[Step, list[Key]]:
    """The named assets or lanes and all that they need, with each step after its inputs."""
    known = [*(step.name for step in STEPS), *LANES]
    if unknown := set(names) - set(known):
        raise UserError(f"There is no asset '{min(unknown)}'. Choose from: {', '.join(known)}.")
    if unknown := set(groups) - {*project.groups, GENERAL}:
        choices = ", ".join([*project.groups, GENERAL])
        raise UserError(f"There is no group '{min(unknown)}'. Choose from: {choices}.")
    needed: dict[Step, list[Key]] = {}

    def need(step: Step, keys: list[Key]) -> None:
        for key in keys:
            if key not in needed.get(step, []):
                for upstream in step.inputs(project):
                    need(upstream, upstream.keys(project, key))
                needed.setdefault(step, []).append(key)

    for step in STEPS:
        implied = not names or step.lane in names
        if step.name in names or (implied and (not groups or "group" in step.dimensions(project))):
            for wanted in [{"group": group} for group in groups] or [{}]:
                need(step, step.keys(project, wanted))
    if not needed:
        raise UserError(f"Those assets have no partition for the group '{min(groups)}'.")

    # `general` reads less than a group does, so a step can be needed before one of its inputs.
    def after_inputs(step: Step) -> list[Step]:
        inputs = [upstream for upstream in step.inputs(project) if upstream in needed]
        return [*(each for upstream in inputs for each in after_inputs(upstream)), step]

    return {each: needed[each] for step in needed for each in after_inputs(step)}


def require_current(project: Project, target: Step) -> None:
    """For commands that hand data on, which must match the settings and votes of today."""
    for step, keys in plan(project, [target.name], ()).items():
        # A live slang source is always ahead of its last refresh.
        if not (step.scheduled or all(step.usable(project, key) for key in keys)):
            raise UserError(
                f"{step.name} is missing or out of date. Run `toxigen-assets run {target.name}` "
                "first. If that run takes --set, give this command the same."
            )
    for key in target.keys(project):
        target.record(project, key)  # refuses one that failed a gate
