"""Learns which parameters a server refuses, and leaves them out of every later request."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Body = dict[str, Any]

_FEWER_CANDIDATES = 5
_NOTES = {
    "max_tokens": "The server refused max_tokens, so max_completion_tokens was sent.",
    "stop": "The server refused stop, so answers were cut after they arrived.",
    "temperature": "The server refused temperature, so it sampled at its own default.",
    "top_p": "The server refused top_p, so it used its own default.",
    "seed": "The server refused seed, so samples can't be repeated.",
    "top_logprobs": f"The server refused 20 top log-probabilities, so {_FEWER_CANDIDATES} were asked for.",
    "logprobs": "The server refused to give log-probabilities.",
}


@dataclass
class Parameters:
    extra: Mapping[str, Any]
    """The user's own fields for generation, which are sent as they are."""
    refused: set[str] = field(default_factory=set)

    def adapt(self, body: Body) -> Body:
        """The body as this server takes it."""
        sent = {name: value for name, value in body.items() if name not in self._changed(body)}
        if "max_tokens" in self._changed(body):
            sent["max_completion_tokens"] = body["max_tokens"]
        if "logprobs" not in sent:
            sent.pop("top_logprobs", None)
        elif "top_logprobs" in self._changed(body):
            sent["top_logprobs"] = _FEWER_CANDIDATES
        return sent if "input" in body else {**sent, **self.extra}

    def learn(self, body: Body, sent: Body, words: str) -> bool:
        """Take in an error about `sent`. Gives whether the body would now be sent differently."""
        if self.adapt(body) != sent:  # Another request has met this error in the meantime.
            return True
        for name in _NOTES:
            # Once fewer candidates have been tried, any word of log-probabilities is about all of them.
            sign = r"\w*log.?prob\w*" if "logprobs" in name else name
            if (
                name in sent
                and self._may_change(name, body)
                and re.search(rf"\b{sign}\b", words, re.IGNORECASE)
            ):
                if name == "top_logprobs" and sent[name] == _FEWER_CANDIDATES:
                    continue
                self.refused.add(name)
                break
        return self.adapt(body) != sent

    def notes(self, body: Body) -> tuple[str, ...]:
        return tuple(_NOTES[name] for name in self._changed(body))

    def _changed(self, body: Body) -> list[str]:
        return [name for name in body if name in self.refused and self._may_change(name, body)]

    def _may_change(self, name: str, body: Body) -> bool:
        # Echoed scores need every parameter, and only chat has another name for the limit on length.
        return "echo" not in body and name not in self.extra and (name != "max_tokens" or "messages" in body)
