"""Adapts a request's parameters to one server: what it refuses, and which defaults of its own to turn off."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness_adapters.openai.responses import ApiResponse

Body = dict[str, Any]

_FEWER_TOP_LOGPROBS = 5
# In the order in which they are given up. Claude refuses top_p beside temperature, and names both.
_NOTES = {
    "max_tokens": "The server refused max_tokens, so max_completion_tokens was sent.",
    "stop": "The server refused stop, so answers were cut after they arrived.",
    "top_p": "The server refused top_p, so it used its own default.",
    "temperature": "The server refused temperature, so it sampled at its own default.",
    "seed": "The server refused seed, so samples can't be repeated.",
    "top_logprobs": f"The server refused 20 top log-probabilities, so {_FEWER_TOP_LOGPROBS} were asked for.",
    "logprobs": "The server refused to give log-probabilities.",
}
_OLLAMA_PENALTY = (
    "Ollama's own API can't be reached at this URL, and its OpenAI API can't turn off a repetition penalty. "
    "Connect to Ollama directly, or put PARAMETER repeat_penalty 1 in the Modelfile."
)

# Inference servers fill in what a request leaves out from the checkpoint's generation_config.json.
# `transformers serve` has no repetition_penalty, and takes frequency_penalty for it.
_NO_PENALTY = {"repetition_penalty": 1.0, "frequency_penalty": 0.0}
_LLAMA_CPP: tuple[Body, Body] = (
    {"repeat_penalty": 1.0, "frequency_penalty": 0.0, "presence_penalty": 0.0},
    {"top_p": 1.0, "top_k": 0, "min_p": 0.0},
)
_NEUTRAL: dict[str, tuple[Body, Body]] = {
    # software: (for every generation, for sampling too)
    "vllm": (_NO_PENALTY | {"presence_penalty": 0.0}, {"top_p": 1.0, "top_k": -1, "min_p": 0.0}),
    "llama.cpp": _LLAMA_CPP,
    "ollama": _LLAMA_CPP,
}


@dataclass
class RequestParameters:
    extra: Mapping[str, Any]
    """The user's own fields for generation, which are sent as they are."""
    is_openai: bool
    refused: set[str] = field(default_factory=set)
    software: str | None = None
    """None until the first generation has come back."""
    has_ollama_api: bool | None = None
    """None until it is tried. A proxy in front of Ollama may pass on only OpenAI's API."""

    def wants_ollama_api(self, body: Body) -> bool:
        is_generation = "input" not in body and "echo" not in body
        return is_generation and self.software == "ollama" and self.has_ollama_api is not False

    def adapt(self, body: Body) -> Body:
        """The body as this server takes it."""
        if "input" in body:
            return body
        refused = self._refused_in(body)
        sent = {name: value for name, value in body.items() if name not in refused}
        if "max_tokens" in refused:
            sent["max_completion_tokens"] = body["max_tokens"]
        if "logprobs" not in sent:
            sent.pop("top_logprobs", None)
        elif "top_logprobs" in refused:
            sent["top_logprobs"] = _FEWER_TOP_LOGPROBS
        return {**self._neutral(body), **sent, **self.extra}

    def learn_from_error(self, body: Body, sent: Body, message: str) -> bool:
        """Whether `body` would now be sent differently, after the server refused it as `sent`."""
        if self.adapt(body) != sent:  # Another request has met this error in the meantime.
            return True
        neutral = [name for name in self._neutral(body) if name not in body and name not in self.extra]
        optional = [name for name in _NOTES if name in body and name in sent and self._may_drop(name, body)]
        if sent.get("top_logprobs") == _FEWER_TOP_LOGPROBS and "top_logprobs" in optional:
            optional.remove("top_logprobs")
        if named := [name for name in neutral + optional if _mentions(message, name)]:
            self.refused.add(named[0])
        elif self.software is None:
            # Some servers refuse a field that they don't know without naming it.
            self.refused.update(neutral)
        return self.adapt(body) != sent

    def learn_from_response(self, body: Body, sent: Body, response: ApiResponse) -> bool:
        """Whether to repeat the request, as the server is now known to have used its own defaults."""
        if "input" in body or "echo" in body:
            return False
        if self.software is None:
            self.software = response.software
            if self.software in _NEUTRAL:
                self.refused -= _NO_PENALTY.keys()
        if response.software == "ollama" and self.wants_ollama_api(body):
            return True
        return bool(self.adapt(body).keys() & self._neutral(body).keys() - sent.keys())

    def notes(self, body: Body) -> tuple[str, ...]:
        notes = [_NOTES[name] for name in self._refused_in(body)]
        return (*notes, _OLLAMA_PENALTY) if self.has_ollama_api is False else tuple(notes)

    def _neutral(self, body: Body) -> Body:
        """Values that turn off the server's own penalties and sampling filters."""
        if self.is_openai or "echo" in body:
            return {}
        always, sampling = _NEUTRAL.get(self.software or "", (_NO_PENALTY, {}))
        values = always | sampling if body.get("temperature") else always
        return {name: value for name, value in values.items() if name not in self.refused}

    def _refused_in(self, body: Body) -> list[str]:
        return [name for name in body if name in self.refused and self._may_drop(name, body)]

    def _may_drop(self, name: str, body: Body) -> bool:
        # Scoring by echo needs every parameter, and only chat has another name for max_tokens.
        return "echo" not in body and name not in self.extra and (name != "max_tokens" or "messages" in body)


def _mentions(message: str, name: str) -> bool:
    # Servers spell these in many ways, and a mention of either may be about the other.
    pattern = r"\w*log.?prob\w*" if "logprobs" in name else name
    return bool(re.search(rf"\b{pattern}\b", message, re.IGNORECASE))
