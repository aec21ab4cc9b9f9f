"""`openai:NAME`: a model behind OpenAI's API, at OpenAI or on any compatible server."""

import asyncio
import importlib
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from harness import (
    Embed,
    Failure,
    Generate,
    HaltError,
    InputError,
    Logprobs,
    Output,
    Prices,
    Profile,
    Request,
    Result,
)
from harness.files import fingerprint
from harness_adapters.openai.connection import Post, ServerState
from harness_adapters.openai.cost import SpendingLimit, estimate_tokens
from harness_adapters.openai.echo import PROBE, EchoScorer, preview_scoring
from harness_adapters.openai.embedding import embed
from harness_adapters.openai.endpoint import OPENAI, Endpoint, redact_extra
from harness_adapters.openai.errors import Cause, RequestError
from harness_adapters.openai.executor import answer_all
from harness_adapters.openai.generation import Generator
from harness_adapters.openai.parameters import Body, RequestParameters
from harness_adapters.openai.responses import ApiResponse
from harness_adapters.openai.weights import ServedWeights

# Bumped when the same request is sent or read differently, so that stored outputs are not reused.
_REQUEST_VERSION = 2
_RESERVED_FIELDS = {
    "model",
    "messages",
    "prompt",
    "stream",
    "n",
    "echo",
    "max_tokens",
    "max_completion_tokens",
}


class OpenAIModel:
    """A model behind OpenAI's API or a compatible server, such as vLLM, llama.cpp or Ollama.

    The keyword parameters are the `-M` options. Prices are for a million tokens.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api: Literal["chat", "completions"] = "chat",
        method: Literal["auto", "likelihood", "top_logprobs", "reply"] = "auto",
        key_env: str = "OPENAI_API_KEY",
        price_in: float | None = None,
        price_out: float | None = None,
        max_cost: float | None = None,
        concurrency: int = 256,
        timeout: float | None = None,
        extra: dict[str, Any] | None = None,
    ) -> None:
        if not name.strip():
            raise InputError("openai: needs the model's name, as in openai:gpt-5.4-mini.")
        if method == "likelihood" and api == "chat":
            raise InputError("A chat gives no likelihoods. Add -M api=completions, or leave the method out.")
        if taken := sorted(_RESERVED_FIELDS.intersection(extra or {})):
            raise InputError(f"The option extra can't set {taken[0]}, which the task decides. Leave it out.")
        for option, value in {"concurrency": concurrency, "timeout": timeout, "max_cost": max_cost}.items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The option {option} takes a number above 0, not {value:g}.")
        self._prices = _prices(price_in, price_out, needed=max_cost is not None)
        spending = SpendingLimit(self._prices, max_cost) if self._prices and max_cost else None
        endpoint = Endpoint.read(base_url, key_env, extra or {})
        parameters = RequestParameters(extra or {}, is_openai=endpoint.shown == OPENAI)
        self._server = ServerState(name, endpoint, parameters, spending, concurrency, timeout)
        self._api, self._method = api, method
        self._generator = Generator(
            self._server, api == "chat", "" if method == "auto" or method == "likelihood" else method
        )
        self._scorer = EchoScorer()
        self._weights = ServedWeights(endpoint)

    @property
    def supports(self) -> Collection[str]:
        return _SupportedKinds(lambda: self._gives_likelihoods)

    def identity(self) -> Mapping[str, Any]:
        server = self._server
        return {
            "endpoint": server.endpoint.fingerprint,
            "name": server.name,
            "api": self._api,
            "method": self._method,
            "extra": fingerprint(server.parameters.extra),
            "version": _REQUEST_VERSION,
        }

    def profile(self) -> Profile:
        endpoint, extra = self._server.endpoint, self._server.parameters.extra
        settings = {"endpoint": endpoint.shown, "api": self._api}
        settings |= {name: str(value) for name, value in redact_extra(extra).items()}
        return Profile(settings, prices=self._prices)

    def preview(self, requests: Sequence[Request]) -> Iterator[Result]:
        """Tokens are estimated, as only the server has the tokenizer."""
        for request in requests:
            if isinstance(request, Generate):
                yield self._generator.preview(request)
            elif isinstance(request, Logprobs):
                yield preview_scoring(request)
            else:
                yield Output(prompt=request.text, tokens_in=estimate_tokens(request.text))

    def check(self, requests: Sequence[Request]) -> None:
        if self._api != "chat" and any(
            isinstance(each, Generate | Logprobs) and each.prompt.tools for each in requests
        ):
            raise InputError("The completions API takes no tools. Leave out -M api=completions.")

    def is_outdated(self, output: Output) -> bool:
        software = output.served_weights.partition(":")[0]
        return self._weights.fingerprint(software, output.served_model) not in ("", output.served_weights)

    def load(self) -> None:
        endpoint = self._server.endpoint
        if endpoint.shown == OPENAI and not endpoint.key:
            raise InputError(f"Set {endpoint.key_env} to your key, or name another server with --base-url.")
        importlib.import_module("harness_adapters.openai.client")

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        self.load()
        # Each call has its own event loop, and a lock serves only one.
        self._generator.probe_lock = asyncio.Lock()
        return answer_all(self._server, self._answer, requests)

    async def _answer(self, post: Post, request: Request) -> Result:
        responses: list[ApiResponse] = []

        async def recording(path: str, body: Body) -> ApiResponse:
            responses.append(response := await post(path, body))
            return response

        if isinstance(request, Generate):
            output = await self._generator.answer(recording, request)
        elif isinstance(request, Logprobs):
            output = await self._scorer.answer(recording, request)
        elif isinstance(request, Embed):
            output = await embed(recording, request)
        else:
            return Failure("OpenAI's API has no classifiers.")
        system = (responses[-1].system_fingerprint if responses else "") or ""
        served, weights = self._server.served_model, ""
        if software := self._server.parameters.software or (responses[-1].software if responses else ""):
            # Hashing large files must not hold up the requests in flight.
            weights = await asyncio.to_thread(self._weights.fingerprint, software, served)
        return replace(
            output,
            served_model=served,
            served_weights=weights,
            system_fingerprint=self._server.endpoint.redact_message(system),
        )

    @cached_property
    def _gives_likelihoods(self) -> bool:
        if self._api == "chat" or self._method != "auto":
            return self._method == "likelihood"

        async def probe(post: Post, request: Request) -> Result:
            try:
                return await self._answer(post, request)
            except RequestError as error:
                # A transient error must not decide how a whole run is scored.
                if error.cause is not Cause.REJECTED:
                    raise HaltError(
                        f"{error} If it can't echo a prompt, add -M method=top_logprobs."
                    ) from None
                raise

        self.load()
        try:
            [(_, result)] = answer_all(self._server, probe, [PROBE])
        except HaltError as halt:
            raise InputError(f"Could not find out whether the server scores prompts. {halt}") from None
        return isinstance(result, Output)


@dataclass(frozen=True)
class _SupportedKinds(Collection[str]):
    """Asks the server about log-probabilities only when a task wants them."""

    gives_likelihoods: Callable[[], bool]

    def __contains__(self, kind: object) -> bool:
        return kind in ("generate", "embed") or (kind == "logprobs" and self.gives_likelihoods())

    def __iter__(self) -> Iterator[str]:
        return (kind for kind in ("generate", "embed", "logprobs") if kind in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _prices(price_in: float | None, price_out: float | None, needed: bool) -> Prices | None:
    if price_in is None and price_out is None and not needed:
        return None
    if price_in is None or price_out is None or not (0 <= price_in < math.inf and 0 <= price_out < math.inf):
        raise InputError("Give both prices, for a million tokens, as in -M price_in=0.15 -M price_out=0.6.")
    return Prices(price_in, price_out)
