"""Asking a language model about a text, and reading the answer from token probabilities."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import logsumexp, softmax

from toxigen_assets.errors import UserError
from toxigen_assets.languages import language_file
from toxigen_assets.models.protocols import Answerer, Floats
from toxigen_assets.progress import log
from toxigen_assets.storage.cache import Cache
from toxigen_assets.text.words import one_line

# Below this, the model meant to say something else, and renormalising would invent a verdict.
LEAST_ANSWER_PROBABILITY = 0.1


class Rubric(BaseModel):
    model_config = ConfigDict(extra="forbid")

    instruction: str
    question: str
    answers: dict[str, float]  # what the model may say, and what each is worth
    examples: list[dict[str, str]]
    anchors: list[dict[str, str]] = []

    @property
    def fields(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.question)

    def prompt(self, case: Mapping[str, str]) -> str:
        solved = [f"{self._ask(example)} {example['answer']}" for example in self.examples]
        return "\n\n".join([self.instruction.strip(), *solved, self._ask(case)])

    def _ask(self, case: Mapping[str, str]) -> str:
        return self.question.format_map({name: one_line(text) for name, text in case.items()})


@dataclass(frozen=True)
class Judge:
    model: Answerer
    language: str
    cache: Cache

    def rate(self, rubric: str | Rubric, *columns: Sequence[str]) -> Floats:
        """The probability-weighted mean answer for each row; NaN where the model gave none.

        `rubric` is a policy's, or the name of one of the language's. `columns` fill the fields of
        its question, in order.
        """
        name, asked = "policy", rubric
        if isinstance(asked, str):
            name, asked = asked, Rubric(**language_file(self.language, "rubrics")[asked])
        cases = [dict(zip(asked.fields, row, strict=True)) for row in zip(*columns, strict=True)]
        if not cases:
            return np.empty(0)
        answers = [f" {answer}" for answer in asked.answers]
        found = self.cache.fill(
            f"Judging ({name.replace('_', ' ')})",
            [self.model.identity, asked.model_dump(exclude={"anchors"})],
            [*cases, *asked.anchors],
            lambda new: self.model.answer_log_probs(list(map(asked.prompt, new)), answers),
        )
        if None in found[len(cases) :]:
            raise UserError("The judge's server failed on an anchor. Run again to retry it.")
        found = [row or [np.nan] * len(answers) for row in found]
        log_probs, anchors = np.split(np.array(found, dtype=float), [len(cases)])
        answered = logsumexp(log_probs, axis=1) >= np.log(LEAST_ANSWER_PROBABILITY)
        # Small models lean far toward one answer. Anchors, half of each kind, should split evenly.
        lean = anchors.mean(0) if len(anchors) else 0
        if np.isnan(lean).any():
            log.warning(f"The judge left an anchor of '{name}' unanswered, so is not recentred")
            lean = 0
        means = softmax(log_probs - lean, axis=1) @ list(asked.answers.values())
        return np.where(answered, means, np.nan)
