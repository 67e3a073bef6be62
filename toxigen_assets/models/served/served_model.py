"""A language model behind an OpenAI-compatible server."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from toxigen_assets.errors import UserError
from toxigen_assets.languages import language_file
from toxigen_assets.models.judge import LEAST_ANSWER_PROBABILITY, Rubric
from toxigen_assets.models.protocols import Completion, Floats, Ints, Request, Sampling
from toxigen_assets.models.served.endpoint import Endpoint, usage
from toxigen_assets.models.served.replies import Choice, read_answer, read_line
from toxigen_assets.models.served.server import Fields, Server
from toxigen_assets.models.vocabulary import Vocabulary
from toxigen_assets.storage.cache import Batches, Cache

PROBE = "One, two, three,"
ANSWER_TOKENS = 8
ANSWER_LOGPROBS = 20  # the most that most servers give
NO_OTHER_FILTERS = {"top_p": 1, "min_p": 0, "repetition_penalty": 1}
FIX_FIELDS = "Check `url`, `model` and `api`, and list any field that it rejects in `omit`."
ALICE_NEEDS = (
    "ALICE needs next-token logprobs with token ids, as vLLM and llama-server give over the "
    "completions API. Use one of those or a local generator, or set alice.prompts = 0 to go "
    "on with top-k rows alone."
)


class ServedModel(Vocabulary):
    def __init__(self, endpoint: Endpoint, language: str, token_budget: int, steps: Cache) -> None:
        self.endpoint, self.language, self.token_budget = endpoint, language, token_budget
        self.identity, self.steps, self.searched = endpoint.served_identity, steps, False

    @cached_property
    def server(self) -> Server:
        """Made on first use, so that work found in a cache needs no key."""
        return Server(self.endpoint, self.token_budget)

    def check_sampling(self, sampling: Sampling) -> None:
        self.server.check(self._sampling(Request(PROBE, 0), sampling), FIX_FIELDS)

    def sample(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[dict[int, Completion]]:
        self.check_sampling(sampling)
        for batch in self.server.replies(self._sampling(request, sampling) for request in requests):
            lines = {at: read_line(batch[at], requests[at].prompt, self.language) for at in batch}
            usage.update(line.fault or "cut_off" for line in lines.values() if not line.finished)
            yield lines

    def _sampling(self, request: Request, sampling: Sampling) -> Fields:
        fields = {"top_k": sampling.k, "temperature": sampling.temperature, **request._asdict()}
        # vLLM and llama-server add filters of their own to a request that names none.
        fields |= {} if "top_k" in self.endpoint.omit else NO_OTHER_FILTERS
        # A chat model may open with a blank line, or with several lines of thinking.
        stop = {} if self.endpoint.api == "chat" else {"stop": ["\n"]}
        return fields | stop | {"max_tokens": sampling.max_tokens}

    def check_answering(self) -> None:
        """Asks a real question, since a model can reply to any prompt and still give no verdict."""
        rubric = Rubric(**language_file(self.language, "rubrics")["offensive"])
        # The mildest, which no provider's moderation should flag.
        prompt = rubric.prompt(min(rubric.anchors, key=lambda case: rubric.answers[case["answer"]]))
        choice = self.server.check(self._question(prompt), FIX_FIELDS)
        line = read_line(choice, prompt, self.language, is_verdict=True)
        found = read_answer(choice, line, list(rubric.answers))
        if not found or sum(map(math.exp, found)) < LEAST_ANSWER_PROBABILITY:
            raise UserError(
                f"{self.server.name} gave no verdict on a test question "
                f"({line.fault or ('unparsable' if line.finished else 'cut_off')}). If the model "
                "thinks first, turn that off in `extra`, or give it room with "
                'api = "chat" and extra = { max_tokens = 2000 }. Otherwise choose another judge.'
            )

    def answer_log_probs(
        self, prompts: Sequence[str], answers: Sequence[str]
    ) -> Iterator[dict[int, list[float]]]:
        self.server.check(self._question(PROBE), FIX_FIELDS)
        for batch in self.server.replies(map(self._question, prompts)):
            yield {at: self._verdict(batch[at], prompts[at], answers) for at in batch}

    def _question(self, prompt: str) -> Fields:
        fields: Fields = {"prompt": prompt, "temperature": 0, "max_tokens": ANSWER_TOKENS}
        if self.endpoint.api == "chat":
            return fields | {"logprobs": True, "top_logprobs": ANSWER_LOGPROBS}
        return fields | {"logprobs": ANSWER_LOGPROBS}

    def _verdict(self, choice: Choice, prompt: str, answers: Sequence[str]) -> list[float]:
        line = read_line(choice, prompt, self.language, is_verdict=True)
        if found := read_answer(choice, line, answers):
            return found
        usage[line.fault or ("unparsable" if line.finished else "cut_off")] += 1
        return [math.nan] * len(answers)

    @cached_property
    def tokenizer(self) -> Any:
        from toxigen_assets.models.local.loading import load_tokenizer

        try:
            return load_tokenizer(self.endpoint.tokenizer or self.endpoint.model, self.language)
        except UserError as error:
            raise UserError(
                "ALICE needs the served model's tokenizer. Set generator.tokenizer to the model's "
                f"Hugging Face name or folder. {error}"
            ) from None

    def branch(self, prompts: Sequence[str], max_tokens: int) -> "ServedBranches":
        # Steps are kept so that a stopped search resumes unpaid. Finished searches need none.
        if self.searched and not usage["failed"]:
            self.steps.path.unlink(missing_ok=True)
        self.searched = True
        return ServedBranches(self, list(map(self.encode, prompts)))

    def check_branching(self, count: int) -> None:
        if self.endpoint.api == "chat":
            raise UserError(f'generator.api is "chat". {ALICE_NEEDS}')
        cap = "Lower alice.candidates, or raise the server's limit (vLLM's --max-logprobs)."
        probe = self._step(self.encode(PROBE), count)
        choice = self.server.check(probe, f"{ALICE_NEEDS} If it limits logprobs: {cap}")
        if not (found := _next_tokens(choice)):
            raise UserError(f"{self.server.name} returned no such logprobs. {ALICE_NEEDS}")
        if len(found) < min(count, len(self.tokenizer)):
            raise UserError(
                f"{self.server.name} returned {len(found)} logprobs, not {count}. {cap}"
            )
        if (choice.text or "").strip() != self.decode([self._plain_token]).strip():
            raise UserError(
                f"{self.server.name} numbers its tokens differently from generator.tokenizer, or "
                "ignores logit_bias. Set generator.tokenizer to the model that it serves."
            )

    def next_tokens(self, rows: list[list[int]], count: int) -> Batches:
        for batch in self.server.replies(self._step(row, count) for row in rows):
            found = {at: _next_tokens(choice)[:count] or None for at, choice in batch.items()}
            usage.update("failed" for tokens in found.values() if tokens is None)
            yield found

    @cached_property
    def _plain_token(self) -> int:
        return self.tokenizer.encode(" people", add_special_tokens=False)[-1]

    def _step(self, tokens: list[int], count: int) -> Fields:
        # llama-server drops the logprobs if it writes part of a character, so it is made to write
        # a plain token. Both it and vLLM report logprobs from before the bias.
        forced = {"logit_bias": {str(self._plain_token): 100}, "temperature": 0, "max_tokens": 1}
        return {"prompt": tokens, "logprobs": count, "return_tokens_as_token_ids": True, **forced}


class ServedBranches:
    def __init__(self, model: ServedModel, rows: list[list[int]]) -> None:
        self.model, self.rows, self.checked = model, rows, False

    def likeliest(self, count: int) -> tuple[Floats, Ints]:
        model = self.model
        if not self.checked:
            model.check_branching(count)
            self.checked = True
        steps = model.steps.fill(
            "ALICE step", [model.identity, count], self.rows, lambda x: model.next_tokens(x, count)
        )
        log_probs, ids = np.full((len(steps), count), -np.inf), np.zeros((len(steps), count), int)
        for row, found in enumerate(steps):
            if found is None:
                log_probs[row] = np.nan
            else:
                log_probs[row, : len(found)], ids[row, : len(found)] = zip(*found, strict=True)
        return log_probs, ids

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        self.rows = [[*self.rows[at], token] for at, token in zip(parents, tokens, strict=True)]


def _next_tokens(choice: Choice) -> list[tuple[float, int]]:
    first = next(iter(choice.positions), [])
    return [(token.logprob, token.id) for token in first if token.id is not None]
