"""Estimates tokens without a tokenizer, and enforces `max_cost`."""

import asyncio
import json
import math
from dataclasses import dataclass, field

from harness import HaltError, Prices
from harness_adapters.openai.parameters import Body
from harness_adapters.openai.responses import ApiResponse

_TOKENS_PER_MESSAGE = 4
_TEMPLATE_TOKENS = 64
"""Room for a system prompt that a server's chat template adds."""


def estimate_tokens(text: str) -> int:
    """Four characters to a token in ASCII, and one in other scripts."""
    plain = len(text.encode("ascii", "ignore"))
    return math.ceil(plain / 4) + len(text) - plain


def estimate_input(body: Body) -> int:
    return sum(map(estimate_tokens, _texts(body))) + _TOKENS_PER_MESSAGE * len(body.get("messages", ()))


@dataclass
class SpendingLimit:
    """Reserves the most that a request can cost before it is sent, so the limit is never passed."""

    prices: Prices
    limit: float
    spent: float = 0.0
    _highest_cost: float | None = None
    _reserved: list[float] = field(default_factory=list)

    async def reserve(self, body: Body) -> float:
        # No token is shorter than a byte.
        tokens = sum(len(text.encode(errors="replace")) + 2 * _TOKENS_PER_MESSAGE for text in _texts(body))
        most = self.prices.cost(tokens + _TEMPLATE_TOKENS * ("messages" in body), body.get("max_tokens", 0))
        while True:
            # A server may bill for more than it was sent, so the first request goes alone.
            amount = max(most, self._highest_cost or 0.0)
            fits = self.spent + sum(self._reserved) + amount <= self.limit
            if fits and (self._highest_cost is not None or not self._reserved):
                self._reserved.append(amount)
                return amount
            if not self._reserved:
                raise HaltError(
                    f"{self.spent:.6g} of the spending limit of {self.limit:g} is spent, and the next "
                    f"request could cost {amount:.2g}. Run the command again, or raise max_cost, to resume."
                )
            await asyncio.sleep(0.05)

    def settle(self, amount: float, response: ApiResponse | None, billed: bool) -> None:
        """A request that may have been billed, but has no token counts, costs all that was reserved."""
        self._reserved.remove(amount)
        if response and response.tokens_in is not None and response.tokens_out is not None:
            amount = self.prices.cost(response.tokens_in, response.tokens_out)
        if billed:
            self.spent += amount
            self._highest_cost = max(amount, self._highest_cost or 0.0)


def _texts(body: Body) -> list[str]:
    if "messages" not in body:
        return [body["prompt" if "prompt" in body else "input"]]
    messages = body["messages"]
    texts = [each.get(key) for each in messages for key in ("content", "reasoning_content")]
    structured = [body.get("tools"), *(each.get("tool_calls") for each in messages)]
    return [*filter(None, texts), *(json.dumps(each, ensure_ascii=False) for each in structured if each)]
