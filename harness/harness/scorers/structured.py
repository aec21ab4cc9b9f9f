"""Structured replies, scored with no model: valid JSON, a JSON schema, and tool calls."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from harness.errors import InputError, one_line
from harness.metrics import Metric
from harness.prompts import ToolCall
from harness.scoring import Answer, Score, Scorer
from harness.tasks import Item

_CODE_FENCE = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)
_SHOWN_CHARACTERS = 200


def valid_json(code_fence: bool = True) -> Scorer:
    """Whether the whole reply is valid JSON.

    Args:
        code_fence: Allow the JSON to stand in one Markdown code block.
    """

    def score(answer: Answer) -> Score:
        try:
            _parse_reply(answer.text, code_fence)
        except ValueError as error:
            return Score({"valid_json": False}, f"not JSON: {error}")
        return Score({"valid_json": True})

    return Scorer.each(score, "valid_json")


def json_schema(schema: Any = None, code_fence: bool = True) -> Scorer:
    """Whether the whole reply is JSON that fits a schema.

    Args:
        schema: A JSON Schema, or the path of one.
        code_fence: Allow the JSON to stand in one Markdown code block.
    """
    from jsonschema import SchemaError, validators
    from jsonschema.exceptions import best_match
    from referencing import Registry

    rules = _read_schema(schema)
    dialect = validators.validator_for(rules)
    try:
        dialect.check_schema(rules)
    except SchemaError as error:
        raise InputError(f"The schema is invalid at {error.json_path}: {error.message}. Fix it.") from None
    # With a registry of its own, the validator does not download what a $ref points to.
    validator = dialect(rules, registry=Registry())

    def score(answer: Answer) -> Score:
        try:
            value = _parse_reply(answer.text, code_fence)
        except ValueError as error:
            return Score({"json_schema": False}, f"not JSON: {error}")
        if broken := best_match(validator.iter_errors(value)):
            return Score({"json_schema": False}, f"{broken.json_path}: {broken.message[-_SHOWN_CHARACTERS:]}")
        return Score({"json_schema": True})

    return Scorer.each(score, "json_schema", identity={"schema": rules, "code_fence": code_fence})


def _read_schema(schema: Any) -> Any:
    if isinstance(schema, Mapping):
        return dict(schema)
    if not isinstance(schema, str | Path) or not str(schema).strip():
        raise InputError("The scorer json_schema needs a schema. Name its file with -T schema=FILE.json.")
    inline = str(schema).lstrip().startswith("{")
    try:
        rules = json.loads(str(schema) if inline else Path(schema).expanduser().read_bytes())
    except (OSError, ValueError) as error:
        name = "The schema" if inline else f"The schema {schema}"
        raise InputError(f"{name} can't be read ({one_line(error)}). Give a JSON Schema file.") from None
    if not isinstance(rules, dict):
        raise InputError(f"The schema {schema} is not a JSON object. Give a JSON Schema file.")
    return rules


def _parse_reply(text: str, code_fence: bool) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    fenced = _CODE_FENCE.fullmatch(text.strip()) if code_fence else None
    try:
        return json.loads(fenced[1] if fenced else text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply to parse") from None


def tool_call(sparse: bool = False) -> Scorer:
    """Whether the reply makes the expected tool calls, with the expected arguments.

    Args:
        sparse: Allow a sample in which no row expects a tool call.
    """

    def score(answer: Answer) -> Score:
        item = answer.item
        # Where tools are offered and the reference is text, the right reply calls none.
        if not item.expected_calls and not (item.prompt.tools and item.expected):
            return Score({})
        made, expected = (
            [call.name for call in calls] for calls in (answer.output.tool_calls, item.expected_calls)
        )
        mistake = tool_call_mistake(answer)
        return Score({"tool_call": not mistake, "tool_name": sorted(made) == sorted(expected)}, mistake)

    def for_items(items: Sequence[Item]) -> Scorer:
        if not sparse and not any(
            item.expected_calls or (item.prompt.tools and item.expected) for item in items
        ):
            raise InputError(
                "The scorer tool_call needs conversations that end with the assistant's tool call. "
                "Add a `messages` column that has some, or leave the scorer out."
            )
        return Scorer.each(score, *metrics)

    metrics = Metric("tool_call"), Metric("tool_name")
    return Scorer.each(score, *metrics, for_items=for_items)


def tool_call_mistake(answer: Answer) -> str:
    """How the reply's calls differ from the expected ones, in any order. Empty if they don't."""
    tools = answer.item.prompt.tools
    made, unmade = [_with_defaults(call, tools) for call in answer.output.tool_calls], []
    for expected in (_with_defaults(call, tools) for call in answer.item.expected_calls):
        equal = (
            n
            for n, call in enumerate(made)
            if call.name == expected.name and _same(call.arguments, expected.arguments)
        )
        if (position := next(equal, None)) is None:
            unmade.append(expected)
        else:
            del made[position]
    if not unmade:
        return f"calls {made[0].name}, which is not expected" if made else ""
    expected = unmade[0]
    if namesake := next((call for call in made if call.name == expected.name), None):
        return f"calls {expected.name} with {_shown(namesake)}, not {_shown(expected)}"
    return f"calls {made[0].name}, not {expected.name}" if made else f"does not call {expected.name}"


def _with_defaults(call: ToolCall, tools: Sequence[Mapping[str, Any]]) -> ToolCall:
    """Leaving an argument out is the same as passing the default that the tool declares."""
    functions = (tool.get("function", tool) for tool in tools)
    declared: Mapping[str, Any] = next((each for each in functions if each.get("name") == call.name), {})
    properties = (declared.get("parameters") or {}).get("properties") or {}
    if isinstance(call.arguments, str):
        return call
    defaults = {
        name: each["default"]
        for name, each in properties.items()
        if isinstance(each, Mapping) and "default" in each
    }
    return ToolCall(call.name, {**defaults, **call.arguments})


def _same(a: Any, b: Any) -> bool:
    """Equality of JSON values: 1 equals 1.0, but not true or "1"."""
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)


def _shown(call: ToolCall) -> str:
    return json.dumps(call.arguments, ensure_ascii=False)[:_SHOWN_CHARACTERS]
