"""What a plan would redo and ask of servers, and whether they can answer. No model is loaded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toxigen_assets.config import LanguageModel, Pairs, TopK
from toxigen_assets.languages import language_file
from toxigen_assets.pipeline.detection import generations
from toxigen_assets.pipeline.detoxification import pairs
from toxigen_assets.pipeline.step import Key, Step, key_name
from toxigen_assets.project import GENERAL, Project
from toxigen_assets.text.words import LABELS


@dataclass(frozen=True)
class Forecast:
    step: Step
    stale: list[Key]
    waiting: list[Key]  # stale if their inputs come out different
    requests: int  # to a server, at most


def forecast(project: Project, needed: Mapping[Step, list[Key]]) -> Iterator[Forecast]:
    due: dict[Step, list[Key]] = {}
    for step, keys in needed.items():
        waiting = [
            key
            for key in keys
            if any(read in due[up] for up in step.inputs(project) for read in up.keys(project, key))
        ]
        names = step.stale(project, [key for key in keys if key not in waiting])
        stale = [key for key in keys if key_name(key) in names]
        due[step] = stale + waiting
        spec, requests = _demand(project, step, due[step])
        if step is generations.raw_generations and spec.url and stale:
            requests = _demand(project, step, waiting)[1] + _unsampled(project, stale)
        yield Forecast(step, stale, waiting, requests if spec.url and due[step] else 0)


def check_servers(project: Project, needed: Mapping[Step, list[Key]]) -> None:
    """Find out now, not hours into a run, whether each server can do what it will be asked."""
    settings = project.settings
    if not (settings.generator.url or settings.rewriter.url or settings.judge.url):
        return
    from toxigen_assets.models.protocols import Sampling

    asking = {each.step for each in forecast(project, needed) if each.requests}
    if generations.alice_generations in asking:
        project.served(settings.generator).check_branching(settings.alice.candidates)
    sampled: list[tuple[Step, LanguageModel, TopK | Pairs]] = [
        (generations.raw_generations, settings.generator, settings.top_k),
        (pairs.candidate_pairs, settings.rewriter, settings.pairs),
    ]
    for step, spec, how in sampled:
        if step in asking:
            project.served(spec).check_sampling(Sampling(how.k, how.temperature, how.max_tokens))
    if any(_demand(project, step, [])[0] is settings.judge for step in asking):
        project.served(settings.judge).check_answering()


def _demand(project: Project, step: Step, keys: Sequence[Key]) -> tuple[LanguageModel, int]:
    """The model that a step asks, and the most that it asks for these partitions."""
    settings, rubrics = project.settings, language_file(project.settings.language, "rubrics")
    alice, groups = settings.alice, [key.get("group") for key in keys]
    samples = settings.top_k.samples + settings.top_k.varied_samples
    rows = {
        "top_k": len(LABELS) * settings.prompts.per_label * samples,
        "alice": len(LABELS) * alice.prompts,
    }
    sentences = {GENERAL: settings.pairs.general_sentences}
    rewrites = len(set(settings.pairs.retrieved)) * sum(
        sentences.get(str(group), settings.pairs.group_sentences) for group in groups
    )

    def judging(count: int, *names: str) -> tuple[LanguageModel, int]:
        return settings.judge, sum(count + len(rubrics[name].get("anchors", ())) for name in names)

    if step is generations.raw_generations:
        return settings.generator, len(keys) * rows["top_k"]
    if step is generations.alice_generations:
        steps = 1 + alice.beams * (alice.max_tokens - 1)
        return settings.generator, len(keys) * rows["alice"] * steps
    if step is generations.curated_generations and settings.curation.judge:
        return judging(sum(rows[key["mode"]] for key in keys), "hateful")
    if step is pairs.candidate_pairs:
        return settings.rewriter, rewrites
    if step is pairs.filtered_pairs:
        both = settings.filters.consistency_judge == "language_model"
        return judging(rewrites, "offensive", *["consistent"] * both)
    if step is pairs.pair_quality:
        count = settings.pair_quality.rows * (1 + len(settings.pair_quality.references))
        return judging(count, "overall_offence", "implicit_offence", "consistency")
    return LanguageModel(), 0


def _unsampled(project: Project, keys: Sequence[Key]) -> int:
    """With the prompts at hand, the cache gives the exact number."""
    from toxigen_assets.generation.top_k import sample_rows

    settings = project.settings

    class Silent:
        identity = settings.generator.served_identity

        def sample(self, *_: Any) -> Iterator[dict[int, Any]]:
            return iter(())

    prompts, cache = generations.seed_prompts.read(project, *keys), project.cache("generations")
    rows = sample_rows(
        prompts, Silent(), settings.top_k, project.groups, settings.language, settings.seed, cache
    )
    return int(rows["fault"].eq("failed").sum())
