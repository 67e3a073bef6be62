"""Requests to an OpenAI-compatible server, telling a bad row from a broken server."""

import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

import httpx2
import openai

from toxigen_assets.errors import UserError
from toxigen_assets.models.served.endpoint import Endpoint, usage
from toxigen_assets.models.served.replies import Choice, Reply
from toxigen_assets.progress import log

RETRIES = 4  # by the SDK, which backs off and obeys Retry-After
FAILURES_BEFORE_A_CHECK = 8
FAILURES_BEFORE_STOPPING = 32  # a rate limit can pass the short test request and fail all others
RECHECK_PATIENCE = 0.25  # of `timeout`, for the test request that follows a timeout
REFUSAL_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
REFUSAL = Choice(finish_reason="content_filter")
BILLING = re.compile("insufficient_quota|credit_balance_exhausted|spend_limit_exceeded")
CONTINUE = "Continue the user's text in its language. Reply with the rest of its last line only."

Fields = dict[str, Any]


class RequestError(Exception):
    """One request got no usable reply. `detail` is the server's, and may quote the prompt."""

    def __init__(self, summary: str, detail: str = "", passing: bool = True) -> None:
        super().__init__(summary)
        self.detail, self.passing = detail, passing  # False if the request itself is at fault


class TimedOut(RequestError):
    """The row was slow, or the server hangs."""


class Forbidden(RequestError):
    """A provider's moderation flagged the row, or the key is not allowed."""


class _Connection(openai.DefaultHttpxClient):
    def send(self, request: Any, **options: Any) -> Any:
        """The SDK does not retry its own errors, so a hung server costs one timeout, not five."""
        try:
            return super().send(request, **options)
        except httpx2.ReadTimeout:
            raise openai.APITimeoutError(request) from None


class Server:
    def __init__(self, endpoint: Endpoint, token_budget: int) -> None:
        self.endpoint, self.token_budget = endpoint, token_budget
        self.name = f"The server at {endpoint.url}"
        self.key = os.environ.get(endpoint.key_variable, "").strip()
        if endpoint.key_variable and not re.fullmatch("[!-~]+", self.key):
            raise UserError(f"Set {endpoint.key_variable} to the key for {endpoint.url}.")
        # The SDK would send these keys and headers to whichever server this is.
        hidden = {name: os.environ.pop(name) for name in list(os.environ) if "OPENAI_" in name}
        try:
            self.client = openai.OpenAI(
                base_url=endpoint.url, api_key=self.key or "none", http_client=_Connection()
            )
        finally:
            os.environ.update(hidden)

    def check(self, probe: Fields, remedy: str, patience: float = 1) -> Choice:
        """Send a request that holds no user's text, and stop the run if it fails."""
        self.last_check = probe, remedy
        try:
            return self._count(self._post(probe, 1, patience))
        except Forbidden:
            raise self._bad_key() from None
        except TimedOut as error:
            raise UserError(
                f"{self.name} failed a test request ({error}). Restart it. If it is only slow, "
                "lower `concurrency` or raise `timeout`."
            ) from None
        except RequestError as error:
            detail = error.detail.replace(self.key, "[key]") if self.key else error.detail
            said = f": {detail[:300]!r}" if detail else ""
            raise UserError(
                f"{self.name} failed a test request ({error}{said}). {remedy}"
            ) from None

    def replies(self, requests: Iterable[Fields]) -> Iterator[dict[int, Choice]]:
        """Yields replies by request index, leaving out failures. Call `check` first.

        Before it stops the run it waits for the requests in flight, which are already paid for.
        """
        waiting, stop = enumerate(requests), None
        flying: dict[Future[Reply], tuple[int, Fields]] = {}
        resent: set[int] = set()
        self.failures = self.overloads = 0
        with ThreadPoolExecutor(self.endpoint.concurrency) as pool:
            while True:
                for index, fields in islice(waiting, self.endpoint.concurrency - len(flying)):
                    if not (stop := stop or self._over_budget()):
                        flying[pool.submit(self._post, fields, RETRIES)] = index, fields
                if not flying:
                    break
                arrived = {}
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    index, fields = flying.pop(future)
                    try:
                        arrived[index] = self._count(future.result())
                        self.failures = self.overloads = 0
                    except Forbidden:
                        # If the key passes the test request, it was this row that was flagged.
                        if not (stop := stop or self._recheck()):
                            arrived[index] = REFUSAL
                    except RequestError as error:
                        if isinstance(error, TimedOut) and index not in resent:
                            resent.add(index)
                            if not (stop := stop or self._recheck(RECHECK_PATIENCE)):
                                flying[pool.submit(self._post, fields, RETRIES)] = index, fields
                                continue
                        usage["failed"] += 1
                        stop = stop or self._after_failure(error)
                    except UserError as error:
                        stop = error
                yield arrived
        if stop:
            raise stop

    def _after_failure(self, error: RequestError) -> UserError | None:
        self.failures, self.overloads = self.failures + 1, self.overloads + error.passing
        if self.failures == 1:
            log.warning(f"{self.name} failed a request ({error})")
        if self.overloads >= FAILURES_BEFORE_STOPPING:
            return UserError(
                f"{self.name} failed {self.overloads} requests in a row ({error}). "
                "Lower `concurrency` or raise `timeout`, then run again."
            )
        return None if self.failures % FAILURES_BEFORE_A_CHECK else self._recheck()

    def _recheck(self, patience: float = 1) -> UserError | None:
        try:
            self.check(*self.last_check, patience)
        except UserError as error:
            return error
        return None

    def _over_budget(self) -> UserError | None:
        spent = usage["prompt tokens"] + usage["reply tokens"]
        if not 0 < self.token_budget <= spent:
            return None
        return UserError(
            f"This run has used {spent:,} tokens, and token_budget is {self.token_budget:,}. "
            "The replies so far are kept. Run again to spend as much again, or raise it."
        )

    def _count(self, reply: Reply) -> Choice:
        usage["requests"] += 1
        if reply.usage:
            usage["prompt tokens"] += reply.usage.prompt_tokens
            usage["reply tokens"] += reply.usage.completion_tokens
        elif self.token_budget and not reply.choices[0].refused:
            raise UserError(f"{self.name} reports no usage, so token_budget cannot be kept.")
        return reply.choices[0]

    def _post(self, fields: Fields, retries: int, patience: float = 1) -> Reply:
        endpoint, path = self.endpoint, "/completions"
        body = {name: value for name, value in fields.items() if name not in endpoint.omit}
        if endpoint.api == "chat":
            turns = {"system": CONTINUE, "user": body.pop("prompt")}
            body["messages"] = [{"role": role, "content": text} for role, text in turns.items()]
            path = "/chat/completions"
        body |= {"model": endpoint.model, **endpoint.extra}
        timeout = endpoint.timeout * patience
        # `from None`, because the SDK's errors quote the server, which may quote the key.
        try:
            options: openai.RequestOptions = {"max_retries": retries, "timeout": timeout}
            reply = self.client.post(path, body=body, cast_to=str, options=options)
            return Reply.model_validate_json(reply)
        except ValueError:
            raise RequestError("the reply is not in OpenAI's format") from None
        except openai.APITimeoutError:
            raise TimedOut(f"no reply within {timeout:g} s") from None
        except openai.APIConnectionError:
            raise UserError(f"{self.name} cannot be reached. Start it, or correct `url`.") from None
        except openai.APIStatusError as error:
            if error.code in REFUSAL_CODES:
                return Reply(choices=[REFUSAL])
            raise self._explain(error) from None

    def _explain(self, error: openai.APIStatusError) -> Exception:
        if error.status_code == 402 or BILLING.search(f"{error.code} {error.type}"):
            return UserError(f"{self.name} reports a billing problem. Add credit, then run again.")
        if error.status_code == 401:
            return self._bad_key()
        if error.status_code == 403:
            return Forbidden("HTTP 403")
        passing = error.status_code == 429 or error.status_code >= 500
        return RequestError(f"HTTP {error.status_code}", error.message, passing)

    def _bad_key(self) -> UserError:
        remedy = self.endpoint.key_variable or "the environment, and name it in `key_variable`"
        return UserError(f"{self.name} rejected the key. Put a valid one in {remedy}.")
