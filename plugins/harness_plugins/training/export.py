"""Writes rows in OpenAI's supervised and preference fine-tuning formats. Nothing is uploaded."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from harness import InputError, Prompt
from harness.files import replacing
from harness_adapters.openai.cost import estimate_input
from harness_adapters.openai.messages import api_messages
from harness_plugins.training.plan import plan
from harness_plugins.training.rows import Completion, Example, Pair, as_message

log = logging.getLogger(__name__)

_MIN_ROWS = 10
_MAX_BYTES = 512 * 10**6
_MAX_TOKENS = 65_536


def export_openai(
    method: str, data: Any, out: str | Path, *, overwrite: bool = False, **options: Any
) -> dict[Path, int]:
    """Write the rows that `sft` or `dpo` would train on, and give the number of rows in each file.

    `out` is a .jsonl file, or a folder for train.jsonl. Held-out pairs go to a validation file beside it.
    """
    if method not in ("sft", "dpo"):
        raise InputError(f"OpenAI has no fine-tuning format for {method}. Export sft or dpo.")
    planned = plan(method, data, **options)
    rows = planned.recipe.rows
    out = Path(out).expanduser()
    named = out.suffix == ".jsonl"
    training = [*rows["data"], *rows["replay"]]
    if len(training) < _MIN_ROWS:
        raise InputError(
            f"OpenAI needs {_MIN_ROWS} rows to train on, and there are {len(training)}. Add more."
        )
    parts = {out if named else out / "train.jsonl": training}
    if held_out := rows.get("held_out"):
        parts[out.with_suffix(".validation.jsonl") if named else out / "validation.jsonl"] = list(held_out)
    files = {path: _lines(part, path) for path, part in parts.items()}
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content and not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or add --overwrite to replace it.")
    for path, content in files.items():
        with replacing(path) as file:
            file.write(content)
    for line in planned.column_roles:
        log.info("%s", line)
    return {path: len(part) for path, part in parts.items()}


def _lines(rows: Sequence[Example | Pair], path: Path) -> bytes:
    content = b"".join(msgspec.json.encode(_record(row)) + b"\n" for row in rows)
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path.name} would be over the 512 MB that OpenAI takes in a file. Use fewer rows.")
    return content


def _record(row: Example | Pair) -> dict[str, Any]:
    prompt = row.prompt
    asked = replace(prompt, answer_start="").as_messages()
    if not all(each["content"].strip() or each["role"] == "tool" or "tool_calls" in each for each in asked):
        raise InputError("A row has an empty prompt, which OpenAI refuses. Give every row a question.")
    completions = [row.completion] if isinstance(row, Example) else [row.chosen, row.rejected]
    chats = [api_messages([*asked, _answer(prompt, each)]) for each in completions]
    tools = {"tools": list(prompt.tools)} if prompt.tools else {}
    if (tokens := max(estimate_input({"messages": each} | tools) for each in chats)) > _MAX_TOKENS:
        raise InputError(
            f"The row that asks {prompt.question[:60]!r} has about {tokens:,} tokens, and OpenAI "
            f"would cut it at {_MAX_TOKENS:,}. Shorten it."
        )
    if isinstance(row, Pair):
        return {
            "input": {"messages": chats[0][:-1]} | tools,
            "preferred_output": chats[0][-1:],
            "non_preferred_output": chats[1][-1:],
        }
    learnt = {len(each.prompt.as_messages()) for each in row.earlier}
    for at, message in enumerate(chats[0][:-1]):
        if message["role"] == "assistant" and at not in learnt:
            message["weight"] = 0
    return {"messages": chats[0]} | tools


def _answer(prompt: Prompt, completion: Completion) -> dict[str, Any]:
    reply = as_message(completion)
    if not (reply.content.strip() or reply.tool_calls):
        raise InputError(
            f"The answer to {prompt.question[:60]!r} is empty, which OpenAI refuses. Fill it in."
        )
    return replace(reply, content=f"{prompt.answer_start} {reply.content}".strip()).as_dict()
