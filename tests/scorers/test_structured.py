import json

import pytest

import harness
from harness import Answer, InputError, Item, Output, Prompt, ToolCall
from harness.scorers.structured import json_schema, tool_call, valid_json

SCHEMA = {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer", "minimum": 0}}}
WEATHER = {
    "type": "function",
    "function": {"name": "weather", "parameters": {"properties": {"city": {}, "unit": {"default": "C"}}}},
}


def score(scorer, output, **fields):
    item = Item("1", Prompt("Well?", tools=(WEATHER,)), **fields)
    [result] = scorer.score([Answer(item, output, {})], None)
    return result


@pytest.mark.parametrize(
    ("reply", "valid", "fits"),
    [
        ('{"age": 3}', True, True),
        ('```json\n{"age": 3}\n```\n', True, True),
        ('{"age": "3"}', True, False),
        ('{"age": -1}', True, False),
        ("[]", True, False),
        ('Here it is: {"age": 3}', False, False),
        ("{'age': 3}", False, False),
        ('{"age": 3,}', False, False),
        ('{"age": NaN}', False, False),
        ("", False, False),
    ],
)
def test_json_is_parsed_strictly_and_checked_against_the_schema(reply, valid, fits):
    assert score(valid_json(), Output(reply)).values == {"valid_json": valid}
    assert score(json_schema(SCHEMA), Output(reply)).values == {"json_schema": fits}


def test_a_code_fence_can_be_refused():
    assert score(valid_json(code_fence=False), Output("```json\n{}\n```")).values == {"valid_json": False}


def test_a_schema_file_counts_by_its_contents_and_a_mistake_is_located(tmp_path):
    (path := tmp_path / "schema.json").write_text(json.dumps(SCHEMA), encoding="utf-8-sig")
    assert json_schema(str(path)).identity == json_schema(SCHEMA).identity
    assert score(json_schema(path), Output('{"age": -1}')).reason.startswith("$.age: -1 is less than")


@pytest.mark.parametrize(
    ("schema", "message"),
    [(None, "needs a schema"), ("absent.json", "can't be read"), ({"type": "text"}, r"invalid at \$.type")],
)
def test_a_bad_schema_is_refused(schema, message):
    with pytest.raises(InputError, match=message):
        json_schema(schema)


def test_a_reference_to_another_file_is_not_followed(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    result = score(json_schema({"$ref": (tmp_path / "other.json").as_uri()}), Output("{}"))
    assert isinstance(result, harness.Failure)


OSLO, ROME = ToolCall("weather", {"city": "Oslo", "days": 1}), ToolCall("weather", {"city": "Rome"})


@pytest.mark.parametrize(
    ("made", "expected", "right", "right_name"),
    [
        ([ToolCall("weather", {"days": 1.0, "city": "Oslo"}, id="7")], [OSLO], True, True),
        ([ToolCall("weather", {"city": "Rome", "unit": "C"})], [ROME], True, True),
        ([ROME, OSLO], [OSLO, ROME], True, True),
        ([ToolCall("weather", {"city": "Rome", "unit": "F"})], [ROME], False, True),
        ([ToolCall("weather", {"city": "Oslo", "days": True})], [OSLO], False, True),
        ([ToolCall("weather", '{"city": "Ro')], [ROME], False, True),
        ([ToolCall("climate", {"city": "Rome"})], [ROME], False, False),
        ([ROME, ROME], [ROME], False, False),
        ([], [ROME], False, False),
        ([ROME], [], False, False),
        ([], [], True, True),
    ],
)
def test_tool_calls_are_compared_by_name_and_arguments_in_any_order(made, expected, right, right_name):
    fields = {"expected_calls": tuple(expected)} if expected else {"expected": "Hello."}
    result = score(tool_call(), Output(tool_calls=tuple(made)), **fields)
    assert result.values == {"tool_call": right, "tool_name": right_name}
    assert bool(result.reason) != right
