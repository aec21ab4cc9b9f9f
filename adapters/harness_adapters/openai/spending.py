"""Counts tokens where no tokenizer is at hand, and holds a command to its spending limit."""

import asyncio
import math
from dataclasses import dataclass, field

from harness import HaltError, Prices
from harness_adapters.openai.parameters import Body
from harness_adapters.openai.replies import Reply

_PER_MESSAGE = 4
_TEMPLATE = 64
"""Room for a system prompt that a server's chat template adds."""


def estimate_tokens(text: str) -> int:
    """Four characters to a token in ASCII, and one in other scripts."""
    plain = len(text.encode("ascii", "ignore"))
    return math.ceil(plain / 4) + len(text) - plain


def estimate_input(body: Body) -> int:
    return sum(map(estimate_tokens, _texts(body))) + _PER_MESSAGE * len(body.get("messages", ()))


@dataclass
class Allowance:
    """Sets the most that a request can cost aside before it is sent, so the limit is not passed."""

    prices: Prices
    limit: float
    spent: float = 0.0
    _dearest: float | None = None
    _set_aside: list[float] = field(default_factory=list)

    async def set_aside(self, body: Body) -> float:
        # No token is shorter than a byte.
        tokens = sum(len(text.encode(errors="replace")) + 2 * _PER_MESSAGE for text in _texts(body))
        most = self.prices.cost(tokens + _TEMPLATE * ("messages" in body), body.get("max_tokens", 0))
        while True:
            # A server may bill for more than it was sent, so the first bill is waited for.
            amount = max(most, self._dearest or 0.0)
            fits = self.spent + sum(self._set_aside) + amount <= self.limit
            if fits and (self._dearest is not None or not self._set_aside):
                self._set_aside.append(amount)
                return amount
            if not self._set_aside:
                raise HaltError(
                    f"{self.spent:.6g} of the spending limit of {self.limit:g} is spent, and the next "
                    f"request could cost {amount:.2g}. Run the command again, or raise max_cost, to go on."
                )
            await asyncio.sleep(0.05)

    def settle(self, amount: float, reply: Reply | None, billed: bool) -> None:
        """What may have been billed, but comes with no count of tokens, costs all that was set aside."""
        self._set_aside.remove(amount)
        if reply and reply.tokens_in is not None and reply.tokens_out is not None:
            amount = self.prices.cost(reply.tokens_in, reply.tokens_out)
        if billed:
            self.spent += amount
            self._dearest = max(amount, self._dearest or 0.0)


def _texts(body: Body) -> list[str]:
    if "messages" in body:
        return [message["content"] for message in body["messages"]]
    return [body["prompt" if "prompt" in body else "input"]]
