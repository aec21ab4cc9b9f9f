"""Training on the chat templates of published models, reasoning ones above all."""

import json
from collections import Counter

import pytest
from tiny_models import real_templates, tiny_tokenizer

import harness
from harness import InputError, Message, Prompt, ToolCall
from harness_adapters.local import PromptTokenizer
from harness_plugins.training.tokenization import RowTokenizer

THOUGHT = "The log says so."
TOOL = {"type": "function", "function": {"name": "f", "description": "d", "parameters": {"properties": {}}}}
FACTS = {"Who rows?": "Ada", "What sank?": "Heron"}


def row_tokenizer(name):
    tokenizer = tiny_tokenizer(chat=name)
    if name == "inkling":  # The marker after its answer also ends its reasoning.
        tokenizer.eos_token = "<|content_model_end_sampling|>"
    # Real tokenizers have one token for two line breaks.
    tokenizer.add_tokens(["\n\n"])
    return RowTokenizer(
        PromptTokenizer(tokenizer, 9999, frozenset([tokenizer.eos_token_id])), 9999, Counter()
    )


def texts(rows, prompt, completion):
    asked, (answer,) = rows.answers(prompt, completion)
    return rows.tokenizer.hf_tokenizer.decode(asked), rows.tokenizer.hf_tokenizer.decode(answer)


@pytest.mark.parametrize("name", real_templates())
def test_evaluation_reads_back_what_is_learnt(name):
    rows, prompt = row_tokenizer(name), Prompt("Who?")
    tokenizer = rows.tokenizer
    asked, (answer,) = rows.answers(prompt, "Ada")
    assert asked.tolist() == tokenizer.hf_tokenizer(tokenizer.render(prompt)).input_ids
    assert [token in tokenizer.end_tokens for token in answer] == [False] * (len(answer) - 1) + [True]
    reasoning, text = tokenizer.template.split(tokenizer.decode(answer.tolist()))
    assert (reasoning, text.strip()) == ("", "Ada")

    written_out = f"<think>\n{THOUGHT}\n</think>\n\nAda"
    for completion in (Message("assistant", "Ada", THOUGHT), written_out):
        asked, (answer,) = rows.answers(prompt, completion)
        turn = tokenizer.hf_tokenizer.decode([*asked, *answer]).rpartition("Who?")[2]
        assert turn.count(THOUGHT) == 1
        assert all(
            turn.count(each.close) <= 1 for each in tokenizer.template.formats if "<|end" not in each.close
        )
        assert turn.count("<think>") <= 1
        reasoning, text = tokenizer.template.split(tokenizer.decode(answer.tolist()))
        assert (reasoning, text.strip()) == (THOUGHT, "Ada")


@pytest.mark.parametrize(
    "name", ["qwen3", "qwen3_5_think", "qwen3_5_nothink", "gptoss", "glm5_1", "gemma4_v5"]
)
@pytest.mark.parametrize("reasoning", ["", THOUGHT])
def test_a_row_is_the_conversation_as_transformers_renders_it(name, reasoning):
    rows = row_tokenizer(name)
    turn = {"role": "assistant", "content": "Ada"} | ({"reasoning_content": reasoning} if reasoning else {})
    whole = rows.tokenizer.hf_tokenizer.apply_chat_template(
        [{"role": "user", "content": "Who?"}, turn], tokenize=False
    )
    learnt = "".join(texts(rows, Prompt("Who?"), Message("assistant", "Ada", reasoning)))
    assert learnt.partition("Who?")[2].removesuffix("</s>") == whole.partition("Who?")[2].rstrip()


@pytest.mark.parametrize(("name", "count"), [("qwen3_5_nothink", 1), ("qwen3_5_think", 0), ("gptoss", 0)])
def test_thinking_is_turned_on_only_where_the_prompt_would_skip_it(name, count):
    rows = row_tokenizer(name)
    rows.answers(Prompt("Who?"), Message("assistant", "Ada", THOUGHT))
    assert rows.counts["thinking_mode"] == count


def test_a_completion_may_close_the_block_that_the_template_opens():
    rows = row_tokenizer("deepseek_r1_distill")
    asked, learnt = texts(rows, Prompt("Which?"), "Weigh them.\n</think>\n\nB")
    assert asked.endswith("<think>\n")
    assert learnt == "Weigh them.\n</think>\n\nB<｜end▁of▁sentence｜>"
    with pytest.raises(InputError, match="no answer after it"):
        rows.answers(Prompt("Which?"), "<think>Weigh them")


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3_5_think", "gptoss", "llama3_1", "glm4_7", "gemma4_v5"])
def test_a_tool_call_is_learnt_in_the_form_that_evaluation_parses(name):
    from harness_adapters.local.tool_calls import parse_tool_calls

    rows, call = row_tokenizer(name), ToolCall("f", {"city": "Bonn"})
    tokenizer = rows.tokenizer
    _, (answer,) = rows.answers(Prompt("Where?", tools=(TOOL,)), Message("assistant", tool_calls=(call,)))
    _, written = tokenizer.template.split(tokenizer.decode(answer.tolist(), keep_special=True))
    _, [found] = parse_tool_calls(tokenizer.hf_tokenizer, written, [TOOL])
    assert (found.name, found.arguments) == (call.name, call.arguments)
    assert answer[-1] in tokenizer.end_tokens


@pytest.mark.parametrize(("name", "reasoning"), [("deepseek_r1_distill", ""), ("qwen3_5_think", "Easy.")])
def test_a_tuned_reasoning_model_gives_its_answers(tiny_model, tmp_path, name, reasoning):
    rows = [
        {
            "messages": [
                {"role": "user", "content": q},
                {"role": "assistant", "content": a, "reasoning_content": reasoning},
            ]
        }
        for q, a in FACTS.items()
    ]
    options = {"full": True, "steps": 60, "batch_size": 2, "learning_rate": 0.01, "checkpoints": 1}
    trained = harness.train("sft", tiny_model(chat=name), rows, tmp_path / "out", **options)
    [run] = harness.evaluate("short_qa", trained.folder, data=rows, runs=tmp_path / "runs")
    assert run.metrics["exact_match"].value == 1
    items = map(json.loads, (run.folder / "items.jsonl").read_text().splitlines())
    assert {item["reasoning"] for item in items} == {reasoning}


@pytest.mark.parametrize(("method", "column"), [("dpo", "rejected_ids"), ("kto", "completion_ids")])
def test_preference_rows_close_the_reasoning_block_too(built, data, tiny_model, method, column):
    trainer = built(method, tiny_model(chat="qwen3_5_think"), data[method])
    learnt = {trainer.processing_class.decode(row[column]) for row in trainer.train_dataset}
    assert "\n</think>\n\nNo idea.<|im_end|>" in learnt


def test_a_system_turn_that_the_template_refuses_is_named():
    with pytest.raises(InputError, match="takes no system turn"):
        row_tokenizer("gemma").answers(Prompt("Who?", system="Be brief."), "Ada")
