"""One attempt at a request, through the official client. It is imported only when a request must be sent."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import aiohttp
import httpx2
import openai

from harness.store import UNREADABLE
from harness_adapters.openai import ollama
from harness_adapters.openai.connection import Connection, ServerState
from harness_adapters.openai.endpoint import Endpoint
from harness_adapters.openai.errors import Cause, RequestError, cause_of, error_message, retry_after
from harness_adapters.openai.parameters import Body
from harness_adapters.openai.responses import ApiResponse, parse_response

_MAX_BYTES = 128 << 20
_ERROR_CHARACTERS = 20_000
# What a proxy answers for a path that it does not pass on. With 200, that is its own web page.
_NO_SUCH_ROUTE = (200, 401, 403, 404, 405)


@asynccontextmanager
async def connect(server: ServerState) -> AsyncIterator[Connection]:
    endpoint = server.endpoint
    endpoint.hide_keys_in_logs()
    async with openai.AsyncOpenAI(
        base_url=endpoint.url,
        default_query=endpoint.query,
        default_headers={"Authorization": f"Basic {endpoint.login}"} if endpoint.login else None,
        # The client insists on a key, which most self-hosted servers don't need.
        api_key=endpoint.key or "none",
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=5.0),
        # The default transport's pool slows down with hundreds of connections.
        http_client=openai.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=server.concurrency),
            trust_env=not endpoint.loopback,
            event_hooks={"response": [_limit_size]},
        ),
    ) as client:
        yield Connection(server, partial(_send, client, server))


async def _send(client: openai.AsyncOpenAI, server: ServerState, path: str, body: Body) -> ApiResponse:
    endpoint, parameters = server.endpoint, server.parameters
    if parameters.wants_ollama_api(body):
        try:
            url, translated = ollama.url(endpoint.url, body), ollama.request(body)
            response = await _post(client, endpoint, url, translated, ollama.parse_response)
        except RequestError as error:
            if parameters.has_ollama_api or error.status not in _NO_SUCH_ROUTE:
                raise
            parameters.has_ollama_api = False
        else:
            parameters.has_ollama_api = True
            return response
    return await _post(client, endpoint, path, body, partial(parse_response, embedding=path == "embeddings"))


async def _post(
    client: openai.AsyncOpenAI,
    endpoint: Endpoint,
    path: str,
    body: Body,
    parse: Callable[[bytes], ApiResponse],
) -> ApiResponse:
    try:
        # The typed methods spend more time on checking a body than this one does on the whole request.
        response = await client.post(path, cast_to=httpx2.Response, body=body)
    except openai.APIStatusError as error:
        response = error.response
    except (openai.APIConnectionError, aiohttp.ClientError) as error:
        if isinstance(error.__cause__, RequestError):
            raise error.__cause__ from None
        # The client calls a dropped connection a timeout; the transport's own error tells them apart.
        reason = (error.__cause__ and error.__cause__.__cause__) or error
        refused = isinstance(reason, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
        message = endpoint.redact_message(f"The connection failed: {type(reason).__name__}: {reason}.")
        raise RequestError(Cause.UNREACHABLE if refused else Cause.TRANSIENT, message) from None
    if not response.is_success:
        raise _error(response, endpoint)
    try:
        parsed = parse(response.content)
    except UNREADABLE as error:
        raise _error(response, endpoint, malformed=str(error)) from None
    if parsed.choices and (problem := parsed.choice.problem):
        raise RequestError(Cause.TRANSIENT, endpoint.redact_message(problem))
    return parsed


def _error(response: httpx2.Response, endpoint: Endpoint, malformed: str = "") -> RequestError:
    message = error_message(response.text)[:_ERROR_CHARACTERS]
    cause = cause_of(response.status_code, message)
    if malformed and response.text.startswith(message):
        # The body has no error message. Words in it such as "context length" may be the model's own.
        cause, message = Cause.TRANSIENT, f"The response is malformed ({malformed}). {message}"
    return RequestError(
        cause, endpoint.redact_message(message), response.status_code, retry_after(response.headers)
    )


async def _limit_size(response: httpx2.Response) -> None:
    response.stream = _LimitedStream(response.stream)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > _MAX_BYTES:
                raise RequestError(
                    Cause.REJECTED, f"The response is over the limit of {_MAX_BYTES >> 20} MiB."
                )
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
