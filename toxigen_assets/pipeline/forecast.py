"""What a plan would redo and ask of servers, and whether they can answer. No model is loaded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from toxigen_assets.pipeline.step import Demand, Key, Step, key_name
from toxigen_assets.project import Project


@dataclass(frozen=True)
class Forecast:
    step: Step
    stale: list[Key]
    waiting: list[Key]  # stale if their inputs come out different
    demands: list[Demand]  # of servers

    @property
    def requests(self) -> int:
        return sum(demand.requests for demand in self.demands)


def forecast(project: Project, needed: Mapping[Step, list[Key]]) -> Iterator[Forecast]:
    due: dict[Step, list[Key]] = {}
    for step, keys in needed.items():
        waiting = [
            key
            for key in keys
            if any(read in due[up] for up in step.inputs(project) for read in up.keys(project, key))
        ]
        names = step.stale(project, [key for key in keys if key not in waiting], fetch=True)
        stale = [key for key in keys if key_name(key) in names]
        due[step] = stale + waiting
        demands = step.asks(project, due[step], not waiting) if due[step] else ()
        yield Forecast(step, stale, waiting, [d for d in demands if d.spec.url and d.requests])


def check_servers(project: Project, needed: Mapping[Step, list[Key]]) -> None:
    """Find out now, not hours into a run, whether each server can do what it will be asked."""
    settings = project.settings
    if settings.generator.url or settings.rewriter.url or settings.judge.url:
        for each in forecast(project, needed):
            for demand in each.demands:
                demand.check(project.served(demand.spec))
