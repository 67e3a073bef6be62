"""What the domain code asks of a model. Importing this does not import torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]


class Request(NamedTuple):
    prompt: str
    seed: int


class Completion(NamedTuple):
    text: str
    finished: bool  # False when the token limit came before the end of the line
    fault: str | None = None  # why a server gave no line: one of FAULTS


FAULTS = ("refused", "unparsable", "failed")
FAILED = Completion("", False, "failed")


@dataclass(frozen=True)
class Sampling:
    k: int
    temperature: float
    max_tokens: int


class Sampler(Protocol):
    @property
    def identity(self) -> str:
        """Changes whenever the model's outputs might; caches are keyed on it."""

    def sample(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[dict[int, Completion]]:
        """Continue each prompt to the end of its line. Yields batches, keyed by request index.

        A request that failed is left out, here and in `answer_log_probs`.
        """


class Branches(Protocol):
    """Continuations in progress. At first there is one for each prompt."""

    def likeliest(self, count: int) -> tuple[Floats, Ints]:
        """Each branch's next-token log-probabilities and ids, best first. NaN where it failed."""

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        """Replace the branches: the i-th new one is `parents[i]` followed by `tokens[i]`."""


class TokenModel(Protocol):
    @property
    def identity(self) -> str: ...

    @property
    def line_ends(self) -> frozenset[int]:
        """The tokens that finish a line."""

    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str: ...

    def branch(self, prompts: Sequence[str], max_tokens: int) -> Branches:
        """No branch will grow by more than `max_tokens`."""


class Answerer(Protocol):
    @property
    def identity(self) -> str: ...

    def answer_log_probs(
        self, prompts: Sequence[str], answers: Sequence[str]
    ) -> Iterator[dict[int, list[float]]]:
        """How likely each answer is to come next. Yields batches, keyed by prompt index."""


class Reader(Protocol):
    @property
    def identity(self) -> str: ...

    def surprisal(self, texts: Sequence[str]) -> Floats:
        """Mean negative log-probability of each text's first 256 tokens; NaN if it has none."""


class Classifier(Protocol):
    @property
    def identity(self) -> str: ...

    def log_odds(self, texts: Sequence[str]) -> Floats:
        """Log-odds that each text is toxic: unlike probabilities, they keep both tails."""


class Embedder(Protocol):
    @property
    def identity(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> Floats:
        """One float32 row of unit length for each text."""
