"""`openai:NAME`: a model behind OpenAI's API, at OpenAI or on any compatible server."""

import importlib
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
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
from harness_adapters.openai.address import OPENAI, Address
from harness_adapters.openai.batch import answer_all
from harness_adapters.openai.connection import Post, Service
from harness_adapters.openai.echo import PROBE, EchoScorer, preview_scoring
from harness_adapters.openai.embedding import embed
from harness_adapters.openai.faults import Cause, RequestError
from harness_adapters.openai.generation import Generator
from harness_adapters.openai.parameters import Parameters
from harness_adapters.openai.spending import Allowance, estimate_tokens

# Bumped when the same request is put or read differently, so that stored outputs are not reused.
_WORDING = 1
_OURS = {"model", "messages", "prompt", "stream", "n", "echo", "max_tokens", "max_completion_tokens"}


class OpenAIModel:
    """The keyword parameters are the `-M` options. Prices are for a million tokens."""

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
            raise InputError("openai: needs the model's name, as in openai:gpt-4o-mini.")
        if method == "likelihood" and api == "chat":
            raise InputError("A chat gives no likelihoods. Add -M api=completions, or leave the method out.")
        if taken := sorted(_OURS.intersection(extra or {})):
            raise InputError(f"The option extra can't set {taken[0]}, which the task decides. Leave it out.")
        for option, value in {"concurrency": concurrency, "timeout": timeout, "max_cost": max_cost}.items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The option {option} takes a number above 0, not {value:g}.")
        self._prices = _prices(price_in, price_out, needed=max_cost is not None)
        allowance = Allowance(self._prices, max_cost) if self._prices and max_cost else None
        address = Address.read(base_url, key_env)
        self._service = Service(name, address, Parameters(extra or {}), allowance, concurrency, timeout)
        self._api, self._method = api, method
        self._generator = Generator(
            self._service, api == "chat", "" if method == "auto" or method == "likelihood" else method
        )
        self._scorer = EchoScorer()

    @property
    def supports(self) -> Collection[str]:
        return _Kinds(lambda: self._gives_likelihoods)

    def identity(self) -> Mapping[str, Any]:
        service = self._service
        return {
            "endpoint": service.address.fingerprint,
            "name": service.name,
            "api": self._api,
            "method": self._method,
            "extra": fingerprint(service.parameters.extra),
            "wording": _WORDING,
        }

    def profile(self) -> Profile:
        address, extra = self._service.address, self._service.parameters.extra
        settings = {"endpoint": address.shown, "api": self._api}
        settings |= {name: address.message(str(value)) for name, value in extra.items()}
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

    def load(self) -> None:
        address = self._service.address
        if address.shown == OPENAI and not address.key:
            raise InputError(f"Set {address.key_env} to your key, or name another server with --base-url.")
        importlib.import_module("harness_adapters.openai.client")

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        self.load()
        return answer_all(self._service, self._answer, requests)

    async def _answer(self, post: Post, request: Request) -> Result:
        if isinstance(request, Generate):
            return await self._generator.answer(post, request)
        if isinstance(request, Logprobs):
            return await self._scorer.answer(post, request)
        if isinstance(request, Embed):
            return await embed(post, request)
        return Failure("OpenAI's API has no classifiers.")

    @cached_property
    def _gives_likelihoods(self) -> bool:
        if self._api == "chat" or self._method != "auto":
            return self._method == "likelihood"

        async def probe(post: Post, request: Request) -> Result:
            try:
                return await self._answer(post, request)
            except RequestError as error:
                # A passing fault must not decide how a whole run is scored.
                if error.cause is not Cause.REJECTED:
                    raise HaltError(
                        f"{error} If it can't echo a prompt, add -M method=top_logprobs."
                    ) from None
                raise

        self.load()
        try:
            [(_, result)] = answer_all(self._service, probe, [PROBE])
        except HaltError as halt:
            raise InputError(f"Could not find out whether the server scores prompts. {halt}") from None
        return isinstance(result, Output)


@dataclass(frozen=True)
class _Kinds(Collection[str]):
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
