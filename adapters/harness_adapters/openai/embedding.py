"""Embeds a whole text, in as many windows as the server needs."""

import math

from harness import Embed, Output, total_tokens
from harness_adapters.openai.connection import Post
from harness_adapters.openai.cost import estimate_tokens
from harness_adapters.openai.errors import Cause, RequestError
from harness_adapters.openai.responses import ApiResponse
from harness_adapters.openai.truncation import split_point

_LONGEST = 8000
"""Tokens, as estimated. OpenAI takes 8,192."""
_SHORTEST = 16
# Some servers truncate a text silently, and then report exactly their context length as its token count.
_COMMON_CONTEXT_LENGTHS = {
    size - special for size in (128, 256, 384, 512, 1024, 2048, 4096, 8192) for special in (0, 1, 2)
}


async def embed(post: Post, request: Embed) -> Output:
    """The mean of the windows' directions, weighted by their lengths, as a unit vector."""
    paid: list[ApiResponse] = []
    # The API refuses an empty text.
    windows = await _windows(post, request.text or " ", paid)
    if len({len(vector) for _, vector in windows}) > 1:
        raise RequestError(Cause.REJECTED, "The server gave embeddings of different sizes for one text.")
    weighted = [[length * each for each in _unit(vector)] for length, vector in windows]
    return Output(
        vector=tuple(_unit([sum(column) for column in zip(*weighted, strict=True)])),
        tokens_in=total_tokens(response.tokens_in for response in paid),
        tokens_out=0,
    )


async def _windows(post: Post, text: str, paid: list[ApiResponse]) -> list[tuple[int, list[float]]]:
    if estimate_tokens(text) <= _LONGEST:
        try:
            response = await post("embeddings", {"input": text, "encoding_format": "float"})
        except RequestError as error:
            if error.cause is not Cause.TOO_LONG or len(text) < _SHORTEST:
                raise
        else:
            paid.append(response)
            count = response.tokens_in or 0
            if response.data and (
                count not in _COMMON_CONTEXT_LENGTHS or len(text.encode(errors="replace")) < count - 2
            ):
                return [(len(text), response.data[0].embedding)]
    middle = split_point(text)
    return await _windows(post, text[:middle], paid) + await _windows(post, text[middle:], paid)


def _unit(vector: list[float]) -> list[float]:
    if not (norm := math.hypot(*vector)):
        raise RequestError(Cause.REJECTED, "The embeddings of the text's parts sum to zero.")
    return [each / norm for each in vector]
