"""Conversations in and structured replies out, with the chat templates of published models."""

import copy
import functools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import real_templates, tiny_tokenizer

from harness import Decoding, Failure, Generate, InputError, Logprobs, Message, Prompt, ToolCall
from harness.replies import split_reasoning
from harness_adapters.jobs import GenerateJob, GenerateResult, LogprobResult
from harness_adapters.local import ChatTemplate, PromptTokenizer, inference

WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "The forecast.",
        "parameters": {
            "type": "object",
            "properties": {
                "city": {"type": "string", "description": "Where."},
                "days": {"type": "integer", "description": "How long."},
            },
            "required": ["city"],
        },
    },
}
CALLS = (ToolCall("get_weather", {"city": "1066", "days": 3}), ToolCall("get_weather", {"city": "São Paulo"}))
ASKED = [{"role": "user", "content": "Who?"}]


@functools.cache
def tokenizer_for(template, thinking=None, context_length=4096):
    hf_tokenizer = tiny_tokenizer(chat=template)
    return PromptTokenizer(hf_tokenizer, context_length, frozenset([hf_tokenizer.eos_token_id]), thinking)


def turn_of(tokenizer, message, tools=None):
    """What the template itself puts after the generation prompt for an assistant's turn."""
    render = functools.partial(tokenizer.hf_tokenizer.apply_chat_template, tokenize=False, tools=tools)
    asked, closed = render(ASKED, add_generation_prompt=True), render([*ASKED, message.as_dict()])
    before, after = asked.rpartition("Who?")[2], closed.rpartition("Who?")[2]
    assert after.startswith(before)
    return after.removeprefix(before)


def reply_of(tokenizer, text, request, jobs_seen=None):
    """The output of a model that would write `text`, and then exclamation marks for ever."""
    encode = functools.partial(tokenizer.hf_tokenizer.encode, add_special_tokens=False)
    script, prompt_length = encode(text) + encode("!") * 9000, len(encode(tokenizer.render(request.prompt)))

    def run(jobs):
        for index, job in enumerate(jobs):
            (jobs_seen if jobs_seen is not None else []).append(job)
            if not isinstance(job, GenerateJob):
                yield index, LogprobResult(-1.0, False)
                continue
            rest = script[len(job.tokens) - prompt_length :]
            count = next((n for n in range(1, job.max_tokens) if job.stopped(rest[:n])), job.max_tokens)
            yield index, GenerateResult(tuple(rest[:count]))

    [(_, output)] = inference.answer([request], tokenizer, run)
    return output


def asking(tools=(), **decoding):
    return Generate("", Prompt("Who?", tools=tools), Decoding(**decoding))


def test_every_published_template_renders_a_prompt_and_splits_the_reply_that_it_teaches():
    hf_tokenizer, opening = copy.deepcopy(tiny_tokenizer()), 0
    for name, file in real_templates().items():
        hf_tokenizer.chat_template = file.read_text(encoding="utf-8")
        template = ChatTemplate(hf_tokenizer)
        assert "Who?" in template.render(ASKED), name
        for reasoning in ("", "One.\n\nTwo."):
            found, answer = template.split(template.before_answer(reasoning) + "Maud")
            assert (found, answer.strip()) == (reasoning, "Maud"), name
        opening += template.opens_reasoning
    assert opening >= 31


@pytest.mark.parametrize(
    "template",
    ["qwen3", "qwen3_5_think", "glm4moe", "gptoss", "gemma4_v5", "mistral_medium_3_5", "muse_spark"],
)
def test_a_reply_as_its_template_renders_it_comes_back_as_reasoning_and_answer(template):
    tokenizer = tokenizer_for(template)
    turn = turn_of(tokenizer, Message("assistant", "Maud", reasoning="One.\n\nTwo."))
    output = reply_of(
        tokenizer, turn + tokenizer.hf_tokenizer.eos_token, asking(max_tokens=8, stop=("\n\n",))
    )
    assert (output.reasoning, output.text, output.finish) == ("One.\n\nTwo.", "Maud", "stop")


@pytest.mark.parametrize(
    "template",
    [
        *("qwen2_5", "qwen3", "qwen3_coder", "glm4moe", "llama3_1", "gptoss", "gemma4", "lfm2_2_5"),
        *(
            "mistral_nemo",
            "mistral_7b_v0_3",
            "mistral_medium_3_5",
            "minicpm5",
            "olmo3_instruct",
            "muse_spark",
            "deepseekv4_1_flash",
        ),
    ],
)
def test_tool_calls_come_back_as_the_calls_that_the_template_rendered(template):
    tokenizer = tokenizer_for(template)
    # These two templates take one call in a turn.
    calls = CALLS[:1] if template in ("llama3_1", "gptoss") else CALLS
    with_ids = tuple(ToolCall(each.name, each.arguments, "abcdefghi") for each in calls)
    turn = turn_of(tokenizer, Message("assistant", tool_calls=with_ids), [WEATHER])
    output = reply_of(
        tokenizer,
        turn + tokenizer.hf_tokenizer.eos_token,
        asking((WEATHER,), max_tokens=600, first_line=True),
    )
    assert (output.text, output.tool_calls, output.finish) == ("", calls, "tool_calls")
    assert "get_weather" in output.prompt


def test_a_tagged_argument_may_quote_its_own_tag():
    city = "Write <parameter=x> here"
    reply = f"<tool_call><function=get_weather><parameter=city>{city}</parameter></function></tool_call>"
    output = reply_of(tokenizer_for("qwen2_5"), f"{reply}<|im_end|>", asking((WEATHER,), max_tokens=200))
    assert output.tool_calls == (ToolCall("get_weather", {"city": city}),)


def test_text_beside_a_call_is_the_answer_and_a_malformed_call_keeps_its_text():
    reply = (
        'Let me look.\n<tool_call>\n{"name": "get_weather", "arguments": {"city": }\n</tool_call><|im_end|>'
    )
    output = reply_of(tokenizer_for("qwen2_5"), reply, asking((WEATHER,)))
    assert output.text == "Let me look."
    assert output.tool_calls == (ToolCall("get_weather", '{"name": "get_weather", "arguments": {"city": }'),)


def test_a_conversation_is_rendered_as_transformers_renders_it():
    tokenizer = tokenizer_for("qwen2_5")
    history = (Message("user", "Hello"), Message("assistant", "Hi"))
    after = (Message("assistant", tool_calls=CALLS[:1]), Message("tool", "Rain"))
    prompt = Prompt("Who?", system="Be brief.", history=history, tool_turns=after, tools=(WEATHER,))
    messages = [{"role": "system", "content": "Be brief."}, *(each.as_dict() for each in history), *ASKED]
    expected = tokenizer.hf_tokenizer.apply_chat_template(
        messages + [each.as_dict() for each in after], [WEATHER], add_generation_prompt=True, tokenize=False
    )
    assert tokenizer.render(prompt) == expected


@pytest.mark.parametrize(
    ("template", "parts", "cause"),
    [
        ("gemma", {"system": "Be brief."}, "takes no system turn"),
        ("mistral_v3", {"system": "Be brief."}, "takes no system turn"),
        ("smollm2", {"tools": (WEATHER,)}, "no place for tools"),
        (
            "llama3",
            {"tool_turns": (Message("assistant", tool_calls=CALLS), Message("tool", "Rain"))},
            "tool calls",
        ),
    ],
)
def test_what_a_template_rejects_or_would_drop_is_named_before_anything_runs(template, parts, cause):
    with pytest.raises(InputError, match=cause):
        inference.check([Generate("", Prompt("Who?", **parts))], tokenizer_for(template))


def test_one_conversation_that_the_template_refuses_fails_alone():
    requests = [Generate("", Prompt("Who?", history=(Message("user", "Hello"),))), asking()]
    refused, rendered = inference.preview(requests, tokenizer_for("gemma"))
    assert isinstance(refused, Failure)
    assert "alternate" in refused.error
    assert "Who?" in rendered.prompt


def test_thinking_false_closes_a_block_that_the_template_always_opens():
    tokenizer = tokenizer_for("deepseek_r1_distill", thinking=False)
    output = reply_of(tokenizer, "Maud\n", asking(first_line=True))
    assert output.prompt.endswith("<think>\n\n</think>\n\n")
    assert output.text == "Maud"


@pytest.mark.parametrize("template", ["deepseek_r1_distill", "smollm2"])
def test_reasoning_has_its_own_budget_and_the_answer_keeps_max_tokens(template):
    tokenizer = tokenizer_for(template)
    reply = "<think>\n" * (template == "smollm2") + "?" * 700 + "</think>\n\n"
    output = reply_of(tokenizer, reply, asking(max_tokens=5))
    assert (output.reasoning, output.text, output.finish) == ("?" * 700, "!" * 5, "length")
    output = reply_of(tokenizer, reply, asking(max_tokens=5, reasoning_tokens=300))
    assert (output.text, output.finish, output.tokens_out) == ("", "length", 305)


def test_a_model_that_does_not_reason_gets_no_more_than_max_tokens():
    jobs = []
    output = reply_of(tokenizer_for("qwen3"), "", asking(max_tokens=5), jobs)
    assert (output.text, [job.max_tokens for job in jobs]) == ("!" * 5, [5])


def test_a_turn_ends_at_the_templates_marker_even_if_that_is_no_end_token():
    tokenizer = PromptTokenizer(tiny_tokenizer(chat="smollm2"), 512, frozenset([0]))
    output = reply_of(tokenizer, "Maud<|im_end|>\n<|im_start|>user\n", asking())
    assert (output.text, output.finish) == ("Maud", "stop")


@pytest.mark.parametrize(
    ("template", "reply", "before_letter"),
    [
        ("deepseek_r1_distill", "Hm.\n</think>\n\nB", "<think>\nHm.\n</think>\n\n"),
        ("qwen3", "<think>\nHm.\n</think>\n\nB", "assistant\n<think>\nHm.\n</think>\n\n"),
        ("qwen3", "B", "assistant\n"),
        ("smollm2", "<think>Hm.</think> B", "assistant\n<think>Hm.</think> "),
        ("glm4moe", "\n<think>Hm.</think>\nB", "<|assistant|>\n<think>Hm.</think>\n"),
        ("gptoss", "<|channel|>final<|message|>B", "assistant<|channel|>final<|message|>"),
        (
            "gptoss",
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>B",
            "Hm.<|end|><|start|>assistant<|channel|>final<|message|>",
        ),
    ],
)
def test_choices_are_scored_where_the_answer_starts(template, reply, before_letter):
    tokenizer, jobs = tokenizer_for(template), []
    output = reply_of(tokenizer, reply, Logprobs("", Prompt("Who?"), (" A", " B")), jobs)
    scored = [tokenizer.hf_tokenizer.decode(job.tokens) for job in jobs if not isinstance(job, GenerateJob)]
    assert [text[-len(before_letter) - 1 :] for text in scored[-2:]] == [
        before_letter + each for each in "AB"
    ]
    assert (output.reasoning, output.lengths, output.notes) == ("Hm." * ("Hm." in reply), (1, 1), ())


def test_reasoning_that_fills_the_context_is_closed_and_the_output_says_so():
    tokenizer, jobs = tokenizer_for("deepseek_r1_distill", context_length=100), []
    output = reply_of(tokenizer, "", Logprobs("", Prompt("Who?"), (" A", " B")), jobs)
    assert tokenizer.hf_tokenizer.decode(jobs[-1].tokens).endswith("!\n</think>\n\nB")
    assert max(job.positions for job in jobs) <= 100
    assert "did not end" in output.notes[0]


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("  Maud", "", "  Maud"),
        ("Hm.</think>\n\nMaud", "Hm.", "Maud"),
        ("<think>Hm.", "Hm.", ""),
        ("<think>A</think><think>B</think>Maud", "A\nB", "Maud"),
        ("[THINK]Hm.[/THINK]Maud", "Hm.", "Maud"),
        ("<|channel>thought\nHm.\n<channel|>Maud", "Hm.", "Maud"),
        ("<|channel|>final<|message|>Maud<|return|>", "", "Maud"),
        ("analysisHm.assistantfinalMaud", "analysisHm.", "Maud"),
        ("analysis of variance", "", "analysis of variance"),
        ("<thinking>Hm.</thinking> Maud", "Hm.", "Maud"),
        ("Close it with </thinking>.", "", "Close it with </thinking>."),
    ],
)
def test_text_from_a_server_or_a_file_is_split_by_its_markers(text, reasoning, answer):
    assert split_reasoning(text) == (reasoning, answer)


@given(st.lists(st.sampled_from(["a", " ", "\n", "<think>", "</think>"])).map("".join), st.booleans())
def test_an_answer_has_no_reasoning_left_in_it(text, opened):
    answer = split_reasoning(text, opened)[1]
    assert split_reasoning(answer) == ("", answer)
    assert text.endswith(answer)
