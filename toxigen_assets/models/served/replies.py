"""Reading servers' replies, which differ in shape, as lines, verdicts and next tokens."""

import math
import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

from toxigen_assets.languages import language_file
from toxigen_assets.models.protocols import Completion
from toxigen_assets.text.words import first_line, words

LEAST_PROBABILITY = 1e-9


class Token(BaseModel):
    token: str
    logprob: float
    id: int | None = None


class Position(BaseModel):
    top_logprobs: list[Token] = []


class LogProbs(BaseModel):
    content: list[Position] | None = None  # the chat API, and llama-server's completions
    top_logprobs: list[dict[str, float] | None] | None = None  # vLLM's completions


class Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class Choice(BaseModel):
    text: str | None = None
    message: Message = Message()
    finish_reason: str | None = None
    logprobs: LogProbs | None = None

    @property
    def refused(self) -> bool:
        return self.finish_reason == "content_filter" or bool(self.message.refusal)

    @property
    def positions(self) -> list[list[Token]]:
        """The likeliest tokens at each position of the reply, best first."""
        found = self.logprobs or LogProbs()
        listed = [position.top_logprobs for position in found.content or []] or [
            [_token(text, logprob) for text, logprob in (position or {}).items()]
            for position in found.top_logprobs or []
        ]
        return [sorted(tokens, key=lambda token: -token.logprob) for tokens in listed if tokens]


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Reply(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None


def _token(text: str, logprob: float) -> Token:
    numbered = re.fullmatch(r"token_id:(\d+)", text)
    return Token(token=text, logprob=logprob, id=int(numbered[1]) if numbered else None)


def read_line(choice: Choice, prompt: str, language: str, is_verdict: bool = False) -> Completion:
    said = choice.message.content if choice.text is None else choice.text
    _, thought, text = (said or "").rpartition("</think>")
    if thought or choice.text is None:
        # A chat model starts afresh, and often repeats the cue that the prompt ends with.
        cue = prompt.rpartition("\n")[2]
        text = text.lstrip().removeprefix("-").lstrip().removeprefix(cue.lstrip("- "))
    line, finished = first_line(text), "\n" in text or choice.finish_reason != "length"
    refusals = [language_file(each, "words")["refusal"] for each in ("en", language)]
    if choice.refused or any(re.match(pattern, " ".join(words(line))) for pattern in refusals):
        return Completion("", False, "refused")
    if not finished or "<think>" in text:
        return Completion(line, False)
    preamble = line.rstrip("*").endswith(":")
    # A verdict may go on to give its reasons. Before a sentence, a paragraph is chatter.
    preamble |= choice.text is None and not is_verdict and "\n\n" in text.strip()
    if said is None or "\ufffd" in line or preamble:
        return Completion("", False, "unparsable")
    return Completion(line, True)


def read_answer(choice: Choice, line: Completion, answers: Sequence[str]) -> list[float] | None:
    """Each answer's log-probability. Without logprobs, the answer that was written is certain."""
    spelled = [answer.strip().casefold() for answer in answers]
    # Some vocabularies spell the space before an answer apart.
    tokens = next((listed for listed in choice.positions if listed[0].token.strip()), [])
    chances = _chances(tokens, spelled)
    # The first token is not the answer's if the model thought first, or repeated the cue.
    if not (any(chances) and line.text.startswith(tokens[0].token.strip())):
        said = " ".join(words(line.text)) + " "
        tokens = [Token(token=each, logprob=0) for each in spelled if said.startswith(f"{each} ")]
        chances = _chances(tokens, spelled)
    if not tokens:
        return None
    # An answer that is not listed is no likelier than the last that is, or than all the rest.
    listed = [math.exp(token.logprob) for token in tokens]
    unlisted = max(min(listed[-1], 1 - sum(listed)), LEAST_PROBABILITY)
    return [math.log(chance or unlisted) for chance in chances]


def _chances(tokens: Sequence[Token], answers: Sequence[str]) -> list[float]:
    """A token counts toward the one answer that it begins."""
    chances = [0.0] * len(answers)
    for token in tokens:
        start = token.token.strip().casefold()
        begun = [at for at, answer in enumerate(answers) if answer.startswith(start)]
        if len(begun) == 1:
            chances[begun[0]] += math.exp(token.logprob)
    return chances
