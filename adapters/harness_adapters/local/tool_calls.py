"""Reads the tool calls in a local model's reply, with transformers' response parser.

Few tokenizers ship a `response_template`, so the formats of the common model families are listed here.
"""

import ast
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import regex

from harness import ToolCall

_JSON: dict[str, Any] = {"content": "json", "content_args": {"allow_non_json": True}}
_NAMED: dict[str, Any] = {"transform": {"function": {"name": "{name}", "arguments": "{content}"}}}


def _tagged(pattern: str) -> dict[str, Any]:
    """Arguments in tags. Their values are text, which the parser converts by the tool's schema."""
    # A value may quote its own opening tag only a few times. Otherwise unclosed tags take quadratic time.
    opening = pattern[: pattern.index("(?P<key>")]
    text = f"(?:(?!{opening}).)*?"
    pattern = pattern.replace("<value>.*?", f"<value>{text}(?:{opening}{text}){{0,8}}?").replace(".*?", text)
    return {"content": "xml-inline", "content_args": {"tag_pattern": pattern}, **_NAMED}


def _format(opening: str, closing: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"open_pattern": opening, "close_pattern": closing, "repeats": True, **fields}


# The first format whose opening is in a reply is used, so more specific ones come first.
_FORMATS = (
    # Qwen3.5, Qwen3-Coder, Nemotron
    _format(
        r"<tool_call>\s*<function=(?P<name>[^>\n]+)>",
        r"</function>\s*</tool_call>",
        _tagged(r"<parameter=(?P<key>[^>\n]+)>\n?(?P<value>.*?)\n?</parameter>"),
    ),
    # GLM
    _format(
        r"<tool_call>(?P<name>[\w.-]+)\s*(?=<)",
        "</tool_call>",
        _tagged(r"<arg_key>(?P<key>.*?)</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>"),
    ),
    # Hermes, Qwen2.5, Qwen3, SmolLM3
    _format("<tool_call>", "</tool_call>", _JSON),
    # Mistral, since and before its version 11 tokenizer
    _format(
        r"\[TOOL_CALLS\](?P<name>[\w.-]+)(?:\[CALL_ID\]\w+)?\[ARGS\]", r"(?=\[TOOL_CALLS\])", _JSON | _NAMED
    ),
    _format(r"\[TOOL_CALLS\]", "</s>", _JSON),
    # gpt-oss, which names the tool before or after the channel
    _format(
        r"(?:<\|channel\|>\w+)? ?to=functions\.(?P<name>[\w.-]+).*?<\|message\|>",
        r"<\|call\|>",
        _JSON | _NAMED,
    ),
    # Gemma 4
    _format(
        r"<\|tool_call>call:(?P<name>[\w.-]+)",
        r"<tool_call\|>(?:<\|tool_response>)?",
        _NAMED
        | {
            "content": "json",
            "content_args": {"allow_non_json": True, "unquoted_keys": True, "string_delims": [['<|"|>'] * 2]},
        },
    ),
    # DeepSeek V3 and R1, V3.1, and V4
    _format(
        r"(?:<｜tool▁calls▁begin｜>)?<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?(?P<name>[\w.-]+)"
        r"(?:<｜tool▁sep｜>|\n```json)",
        r"(?:```)?<｜tool▁call▁end｜>\s*(?:<｜tool▁calls▁end｜>)?",
        _JSON | _NAMED,
    ),
    _format(
        r'(?:<｜DSML｜[^>]*calls>\s*)?<｜DSML｜ ?invoke name="(?P<name>[^"]+)">',
        r"</｜DSML｜ ?invoke>\s*(?:</｜DSML｜[^>]*calls>)?",
        _tagged(r'parameter name="(?P<key>[^"]+)"[^>]*>(?P<value>.*?)</｜DSML｜ ?parameter>'),
    ),
    # Muse
    _format(
        r'(?: ?to=\S+<\|message\|>)?(?:<atem:function_calls>\s*)?<atem:invoke name="(?P<name>[^"]+)">',
        r"</atem:invoke>\s*(?:</atem:function_calls>(?:<\|eom\|><\|start\|>assistant)?)?",
        _tagged(r'parameter name="(?P<key>[^"]+)">(?P<value>.*?)</atem:parameter>'),
    ),
    # MiniCPM
    _format(
        r'<function name="(?P<name>[^"]+)">',
        "</function>",
        _tagged(r'<param name="(?P<key>[^"]+)">(?:<!\[CDATA\[)?(?P<value>.*?)(?:\]\]>)?</param>'),
    ),
    # LFM2 and OLMo 3, which write calls in Python
    _format(r"<\|tool_call_start\|>|<function_calls>", r"<\|tool_call_end\|>|</function_calls>", {}),
    # Llama 3, whose whole reply is the call
    _format(r'\A\s*(?:<\|python_tag\|>)?(?=\{\s*"(?:name|type)".*"(?:parameters|arguments)")', r"\Z", _JSON),
)


def parse_tool_calls(
    hf_tokenizer: Any, reply: str, tools: Sequence[Mapping[str, Any]]
) -> tuple[str, tuple[ToolCall, ...]]:
    """The text and the calls in a reply without its reasoning. A call that can't be read stays text."""
    shipped = (getattr(hf_tokenizer, "response_template", None) or {}).get("fields", {}).get("tool_calls")
    known = [each for each in _FORMATS if regex.search(each["open_pattern"], reply, flags=regex.DOTALL)]
    for field in ([shipped] if shipped else []) + known[:1]:
        text = {"content": "text", "repeats": True, "join": "\n"}
        template = {"start_anchor_pattern": r"\A", "fields": {"tool_calls": field, "content": text}}
        try:
            parsed = hf_tokenizer.parse_response(reply, template, prefix="", tools=[dict(t) for t in tools])
        except (ValueError, KeyError, RecursionError):
            continue
        if calls := tuple(_calls(parsed.get("tool_calls", []))):
            return parsed.get("content", "").strip(), calls
    return reply, ()


def _calls(parsed: Any) -> Iterator[ToolCall]:
    if isinstance(parsed, list):
        for each in parsed:
            yield from _calls(each)
        return
    if isinstance(parsed, str) and (calls := _python_calls(parsed)):
        yield from calls
        return
    call = parsed.get("function", parsed) if isinstance(parsed, dict) else None
    if not (isinstance(call, dict) and isinstance(call.get("name"), str)):
        # Malformed JSON is a wrong call, and is kept as it was written.
        text = parsed if isinstance(parsed, str) else json.dumps(parsed, ensure_ascii=False)
        named = regex.search(r'"name"\s*:\s*"([^"]*)"', text)
        yield ToolCall(named[1] if named else "", text)
        return
    arguments = call.get("arguments", call.get("parameters", {}))
    yield ToolCall(call["name"], arguments if isinstance(arguments, dict | str) else json.dumps(arguments))


def _python_calls(text: str) -> list[ToolCall]:
    """The calls in `[f(a=1), g()]`, or one to a line. Empty for anything else. Nothing is executed."""
    try:
        values = [each.value for each in ast.parse(text).body if isinstance(each, ast.Expr)]
        nodes = [node for each in values for node in (each.elts if isinstance(each, ast.List) else [each])]
        calls = [node for node in nodes if isinstance(node, ast.Call) and not node.args]
        found = [
            ToolCall(ast.unparse(call.func), {str(each.arg): _literal(each.value) for each in call.keywords})
            for call in calls
        ]
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return []
    return found if len(calls) == len(nodes) else []


def _literal(node: ast.expr) -> Any:
    """A Python or JSON literal, as JSON data."""
    if isinstance(node, ast.Name):
        return json.loads(node.id)
    if isinstance(node, ast.List | ast.Tuple):
        return list(map(_literal, node.elts))
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {str(_literal(key)): _literal(value) for key, value in pairs if key}
    return json.loads(json.dumps(ast.literal_eval(node)))
