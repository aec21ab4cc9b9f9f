import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError, Message, ToolCall
from harness.tables import Table, read_conversations, read_examples, read_pairs, write_table


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def shared(speaker, value):
    return {"from": speaker, "value": value}


SYSTEM, HELLO, HI = said("system", "Be brief."), said("user", "Hello"), said("assistant", "Hi")
ASK, REPLY, POOR = said("user", "Tide?"), said("assistant", "High"), said("assistant", "Dunno")
CHAT = [SYSTEM, HELLO, HI, ASK]
SHAREGPT = [shared("human", "Hello"), shared("gpt", "Hi"), shared("human", "Tide?")]
TRANSCRIPT = "\n\nHuman: Hello\n\nAssistant: Hi\n\nHuman: Tide?\n\nAssistant:"
FUNCTION = {"name": "tide", "parameters": {"type": "object"}}
CALL = {"name": "tide", "arguments": {"port": "Leith"}}


def typed(message, key):
    return said(message["role"], [{"type": "text", key: message["content"]}])


LAYOUTS = {
    "OpenAI": {"messages": [*CHAT, REPLY]},
    "typed parts": {"messages": [typed(each, "text") for each in (*CHAT, REPLY)]},
    "typed values": {"messages": [typed(each, "value") for each in (*CHAT, REPLY)]},
    "answer apart": {"messages": CHAT, "answer": "High"},
    "output apart": {"messages": CHAT, "output": "High"},
    "repeated prompt": {"prompt": "Hello", "messages": [*CHAT, REPLY]},
    "trl": {"prompt": CHAT, "completion": [REPLY]},
    "Inspect": {"input": CHAT, "target": "High"},
    "ShareGPT": {"system": "Be brief.", "conversations": [*SHAREGPT, shared("gpt", "High")]},
    "Alpaca": {"system": "Be brief.", "history": [["Hello", "Hi"]], "instruction": "Tide?", "output": "High"},
    "history of messages": {"history": CHAT[:3], "question": "Tide?", "answer": "High"},
    "messages before the question": {"messages": CHAT[:3], "question": "Tide?", "answer": "High"},
    "exchanges": {"system": "Be brief.", "conversation": [{"human": "Hello", "ai": "Hi"}, ["Tide?", "High"]]},
}


def for_evaluation(table, *required):
    synonyms = {"expected": ["output", "completion"]}
    return read_conversations(
        table, "question", *required, optional=["expected", "rubric"], synonyms=synonyms
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("read", [for_evaluation, read_examples])
@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_evaluation_and_training_read_every_layout_as_the_same_chat(tmp_path, layout, read, suffix):
    write_table(path := tmp_path / f"chat.{suffix}", [LAYOUTS[layout]])
    [found] = read(Table(path))
    assert found.prompt.as_messages() == CHAT
    assert (found.reply, found.expected) == (Message("assistant", "High"), ("High",))


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": CHAT[1:], "chosen": [REPLY], "rejected": [POOR]},
        {"chosen": [*CHAT[1:], REPLY], "rejected": [*CHAT[1:], POOR]},
        {"conversations": SHAREGPT, "chosen": shared("gpt", "High"), "rejected": shared("gpt", "Dunno")},
        {"instruction": "Tide?", "history": [["Hello", "Hi"]], "chosen": "High", "rejected": "Dunno"},
        {"chosen": f"{TRANSCRIPT} High", "rejected": f"{TRANSCRIPT} Dunno"},
        {"prompt": TRANSCRIPT, "chosen": " High", "rejected": " Dunno"},
        {"input": {"messages": CHAT[1:]}, "preferred_output": [REPLY], "non_preferred_output": [POOR]},
    ],
)
def test_every_layout_of_preferences_gives_the_same_pair(row):
    [pair] = read_pairs(Table([row]))
    assert pair.prompt.as_messages() == CHAT[1:]
    assert (pair.reply.content, pair.rejected.content) == ("High", "Dunno")


def test_a_transcripts_reply_may_be_empty_or_run_on_into_another_turn():
    [pair] = read_pairs(Table([{"chosen": f"{TRANSCRIPT} Hm\n\nHuman: So?", "rejected": f"{TRANSCRIPT} "}]))
    assert (pair.prompt.question, pair.reply.content, pair.rejected.content) == (
        "Tide?",
        "Hm\n\nHuman: So?",
        "",
    )


@pytest.mark.parametrize(
    "row",
    [
        {
            "tools": [{"type": "function", "function": FUNCTION}],
            "messages": [
                ASK,
                said(
                    "assistant",
                    None,
                    tool_calls=[{"id": "a", "function": CALL | {"arguments": '{"port": "Leith"}'}}],
                ),
                said("tool", "5 m", tool_call_id="a"),
                REPLY,
            ],
        },
        {
            "tools": json.dumps([FUNCTION]),
            "conversations": [
                shared("human", "Tide?"),
                shared("function_call", json.dumps(CALL)),
                shared("observation", "5 m"),
                shared("gpt", "High"),
            ],
        },
        {
            "tools": [{"name": "tide", "input_schema": {"type": "object"}}],
            "messages": [
                ASK,
                said(
                    "assistant", [{"type": "tool_use", "id": "a", "name": "tide", "input": {"port": "Leith"}}]
                ),
                said("user", [{"type": "tool_result", "tool_use_id": "a", "content": "5 m"}]),
                REPLY,
            ],
        },
    ],
)
def test_tool_calls_and_their_results_are_read_and_linked(row):
    [found] = read_examples(Table([row]))
    calling, result = found.prompt.tool_turns
    [call] = calling.tool_calls
    assert found.prompt.tools == ({"type": "function", "function": FUNCTION},)
    assert (call.name, call.arguments, result.role, result.content) == (
        "tide",
        {"port": "Leith"},
        "tool",
        "5 m",
    )
    assert call.id == result.tool_call_id != ""
    assert [(len(prompt.tool_turns), reply.content) for prompt, reply in found.replies()] == [
        (0, ""),
        (2, "High"),
    ]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [ASK, said("assistant", "", tool_calls=[CALL])]},
        {"question": "Tide?", "answers": json.dumps([CALL])},
        {"question": "Tide?", "expected_calls": [CALL]},
    ],
)
def test_a_final_tool_call_is_the_reference(row):
    [found] = for_evaluation(Table([row | {"tools": [FUNCTION]}]), "expected")
    assert (found.reply.tool_calls, found.expected) == ((ToolCall("tide", {"port": "Leith"}),), ())


def test_reasoning_is_kept_apart_and_turns_of_no_weight_are_not_learnt():
    messages = [HELLO, HI | {"weight": 0}, ASK, REPLY | {"reasoning_content": "The moon is full."}, HELLO, HI]
    [found] = read_examples(Table([{"messages": messages}]))
    assert [(prompt.question, len(prompt.history), reply) for prompt, reply in found.replies()] == [
        ("Tide?", 2, Message("assistant", "High", "The moon is full.")),
        ("Hello", 4, Message("assistant", "Hi")),
    ]


def test_mt_benchs_turns_are_left_for_the_model_and_only_the_last_reference_counts(refusal):
    table = Table([{"turns": ["Tide?", "And later?"], "reference": ["High", "Low"]}])
    [found] = for_evaluation(table)
    assert (found.turns, found.prompt.question, found.expected) == (("Tide?",), "And later?", ("Low",))
    assert "answer every turn" in refusal(read_examples, table)


@pytest.mark.parametrize(
    "contexts",
    [["One.", "Two."], [{"page_content": "One."}, {"text": "Two."}], {"contexts": ["One.", "Two."]}],
)
def test_listed_passages_are_shown_as_text(contexts):
    assert (
        for_evaluation(Table([{"question": "Q", "contexts": contexts}]))[0].prompt.context == "One.\n\nTwo."
    )


@pytest.mark.parametrize(
    "rubric",
    [["Is kind", "Names a date"], "- Is kind\n2. Names a date", "Is kind | Names a date"],
)
def test_a_rubric_is_a_list_of_criteria(rubric):
    assert for_evaluation(Table([{"question": "Q", "rubric": rubric}]))[0].rubric == (
        "Is kind",
        "Names a date",
    )


@pytest.mark.parametrize(
    ("answer", "learnt"),
    [("Maud | the Commodore", "Maud"), ("ls | wc -l", "ls | wc -l"), ('{"role": "cook", "text": "x"}',) * 2],
)
def test_training_learns_an_answer_that_evaluation_accepts(answer, learnt):
    table = Table([{"question": "Q", "answer": answer}])
    assert read_examples(table)[0].reply.content == learnt == for_evaluation(table)[0].expected[0]


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ([said("user", [{"type": "image_url", "image_url": {}}]), REPLY], "not all text"),
        ([ASK, said("narrator", "x"), REPLY], "unknown role 'narrator'"),
        ([ASK, said("assistant", "", tool_calls=[{"arguments": {}}])], "tool call with no name"),
        ([SYSTEM, REPLY], "start with the user"),
        ([ASK, REPLY] * 501, "over 1,000 messages"),
    ],
)
def test_a_faulty_conversation_is_named_by_its_row(refusal, messages, words):
    message = refusal(read_examples, Table([{"messages": [ASK, REPLY]}, {"messages": messages}]))
    assert "row 2" in message
    assert words in message


NAMES = "user assistant system tool human gpt function_call observation text tool_use tool_result reasoning"
WORDS = st.sampled_from(
    [*NAMES.split(), "", "a|b", "[]", '["a",', TRANSCRIPT, f"{TRANSCRIPT} x", json.dumps(CALL)]
)
KEYS = st.sampled_from(
    """
    role content from value type text tool_calls function name arguments weight reasoning_content messages
    tool_call_id title criterion points aliases
    """.split()  # noqa: SIM905
)
JUNK = st.recursive(
    WORDS | st.none() | st.integers(0, 1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
MESSAGE = st.builds(
    lambda base, more: base | more, st.sampled_from([*CHAT, REPLY]), st.dictionaries(KEYS, JUNK, max_size=2)
)
CELL = JUNK | st.lists(MESSAGE, max_size=4) | st.lists(WORDS, max_size=3)
OTHER_COLUMNS = st.sampled_from(
    "messages history turns prompt answer output system tools rubric contexts chosen expected_calls".split()  # noqa: SIM905
)
PAIR = {"prompt": "Tide?", "chosen": "High", "rejected": "Dunno"}
ROW = st.builds(
    lambda base, more: base | more,
    st.sampled_from([{}, PAIR, *LAYOUTS.values()]),
    st.dictionaries(OTHER_COLUMNS, CELL, max_size=2),
)


@settings(max_examples=200)
@given(st.lists(ROW, min_size=1, max_size=2))
def test_any_rows_give_conversations_or_one_line_of_error(rows):
    for read in (for_evaluation, read_examples, read_pairs):
        try:
            found = read(Table(rows))
        except InputError as error:
            assert "\n" not in str(error)
            continue
        for each in found:
            assert each.prompt.question
            assert json.dumps([each.prompt.as_messages(), each.prompt.as_text(), each.expected])
            assert all(reply.role == "assistant" for _, reply in each.replies())
