import json
import re

import pytest

import harness
from harness import InputError
from harness_plugins.training.plan import plan

USER, ANSWER = {"role": "user", "content": "Translate\n\nHello"}, {"role": "assistant", "content": "你好"}
POOR = {"role": "assistant", "content": "No"}


def rows_of(method, data, **options):
    return plan(method, data, **options).recipe.rows


def numbered(count, name="q", **cells):
    return [{"prompt": f"{name}{i}", "completion": "a", **cells} for i in range(count)]


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "Translate\n\nHello", "completion": "你好"},
        {"Question": "Translate\n\nHello", "Answer": ["你好", "您好"]},
        {"instruction": "Hello", "input": "Translate", "output": "你好"},
        {"input": "Translate\n\nHello", "output": "你好"},
        {"messages": [USER, ANSWER]},
        {"messages": json.dumps([USER, ANSWER])},
        {
            "messages": [
                each | {"content": [{"type": "text", "value": each["content"]}]} for each in (USER, ANSWER)
            ]
        },
        {"prompt": [USER], "completion": [ANSWER]},
        {"conversations": [{"from": "human", "value": USER["content"]}, {"from": "gpt", "value": "你好"}]},
    ],
)
def test_the_usual_layouts_give_the_same_example(table, row):
    [example] = rows_of("sft", table([row]))["data"]
    assert (example.prompt.as_messages(), example.completion) == ([USER], "你好")


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": USER["content"], "chosen": "你好", "rejected": "No"},
        {"prompt": [USER], "chosen": [ANSWER], "rejected": [POOR]},
        {"chosen": [USER, ANSWER], "rejected": [USER, POOR]},
        {"prompt": USER["content"], "chosen": [USER, ANSWER], "rejected": [USER, POOR], "messages": []},
        {
            "conversations": [{"from": "human", "value": USER["content"]}],
            "chosen": {"from": "gpt", "value": "你好"},
            "rejected": {"from": "gpt", "value": "No"},
        },
        {
            "chosen": "\n\nHuman: Translate\n\nHello\n\nAssistant: 你好",
            "rejected": "\n\nHuman: Translate\n\nHello\n\nAssistant: No",
        },
    ],
)
def test_the_usual_layouts_give_the_same_pair(table, row):
    [pair] = rows_of("dpo", table([row]))["data"]
    assert (pair.prompt.as_messages(), pair.chosen, pair.rejected) == ([USER], "你好", "No")


@pytest.mark.parametrize("answer", ['["a", "b"]', '{"企业": []}', "a | b", "007"])
def test_a_completion_is_learnt_as_it_is_written(table, answer):
    assert rows_of("sft", table([{"prompt": "q", "completion": answer}]))["data"][0].completion == answer


def test_an_alpaca_system_message_and_history_are_kept(table):
    row = {"instruction": "c", "output": "d", "system": "s", "history": [["a", "b"]]}
    [example] = rows_of("sft", table([row]))["data"]
    assert [each["content"] for each in example.prompt.as_messages()] == ["s", "a", "b", "c"]


@pytest.mark.parametrize(
    ("cell", "learnt"), [("Bombay | Mumbai", "Bombay"), ("Run ls | wc -l to count the files.", None)]
)
def test_training_learns_an_answer_that_evaluation_accepts(tmp_path, cell, learnt):
    (path := tmp_path / "sheet.csv").write_text(f"question,answer\nWhich?,{cell}\n")
    [example] = rows_of("sft", path)["data"]
    assert example.completion == (learnt or cell)
    [run] = harness.evaluate("short_qa", lambda _: example.completion, data=path, runs=tmp_path / "runs")
    assert run.metrics["exact_match"].value == 1


def test_a_models_saved_responses_are_not_learnt_in_place_of_the_answers(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("Question,Correct answer,Response\nWhich?,Lima,No idea\n")
    with pytest.raises(InputError, match="two columns") as refusal:
        rows_of("sft", path)
    advised = re.search(r"""--columns ['"]?(expected=Correct answer)""", str(refusal.value))[1]
    assert rows_of("sft", path, columns=advised)["data"][0].completion == "Lima"


@pytest.mark.parametrize(
    ("method", "text"), [("sft", "prompt,completion\nKde?,Plzeň\n"), ("dap", "text\nPlzeň\n")]
)
def test_a_code_page_is_read_only_when_it_is_named(tmp_path, method, text):
    (path := tmp_path / "rows.csv").write_bytes(text.encode("cp1250"))
    with pytest.raises(InputError, match="--encoding"):
        rows_of(method, path)
    rows = rows_of(method, path, replay=path, encoding="cp1250")
    assert "Plzeň" in str(rows["data"]) and "Plzeň" in str(rows["replay"])


def test_rows_may_be_python_objects_and_take_a_system_prompt():
    import datasets

    dataset = datasets.Dataset.from_list(numbered(2))
    for given in (numbered(2), dataset, dataset.to_pandas()):
        found = rows_of("sft", given, system="Be brief.")["data"]
        assert [(each.prompt.system, each.prompt.question) for each in found] == [
            ("Be brief.", f"q{n}") for n in (0, 1)
        ]


def test_an_export_keeps_tools_and_weights(table, tmp_path):
    call = {"id": "a1", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
    calling = {"role": "assistant", "content": "", "tool_calls": [call]}
    result = {"role": "tool", "content": "2", "tool_call_id": "a1"}
    row = {
        "messages": [USER, POOR | {"weight": 0}, USER, calling, result, ANSWER],
        "tools": [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}],
    }
    [path] = harness.export_openai("sft", table([row] * 10), tmp_path / "out")
    assert json.loads(path.read_text().splitlines()[0]) == row


def test_a_dataset_gives_its_training_split(table, tmp_path):
    table(numbered(1, "test"), "test.jsonl"), table(numbered(1, "train"), "train.jsonl")
    assert rows_of("sft", tmp_path)["data"][0].prompt.question == "train0"


def test_dap_reads_text_files_and_tables_together(table, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.txt").write_text("One\r\nTwo\n", "utf-16")
    found = rows_of("dap", [tmp_path / "notes", table([{"text": "Three"}])])["data"]
    assert [each.text for each in found] == ["One\nTwo", "Three"]


@pytest.mark.parametrize(
    ("own", "options", "replayed"), [(490, {}, 10), (5, {}, 1), (30, {"replay_share": 0.25}, 10)]
)
def test_replay_makes_up_its_share_of_the_rows(table, own, options, replayed):
    rows = rows_of("sft", table(numbered(own)), replay=table(numbered(50, "g"), "g.jsonl"), **options)
    assert (len(rows["data"]), len(set(rows["replay"]))) == (own, replayed)


def test_good_rows_are_split_between_sft_and_kto_and_poor_ones_join_kto(table):
    good, poor = numbered(20), table(numbered(7, "p"), "poor.jsonl")
    first = rows_of("sft", table(good), sft_share=0.7, seed=1)["data"]
    second = rows_of("kto", table(good[::-1]), sft_share=0.7, poor=poor)
    assert (len(first), len(second["data"])) == (14, 6)
    assert {each.prompt.question for each in [*first, *second["data"]]} == {row["prompt"] for row in good}
    assert [each.good for each in [*second["data"], *second["poor"]]] == [True] * 6 + [False] * 7


def test_sft_never_learns_rows_labelled_false(data):
    with pytest.raises(InputError, match="6 rows are labelled false"):
        rows_of("sft", data["kto"])
    assert "No idea." not in {each.completion for each in rows_of("sft", data["kto"], sft_share=1)["data"]}
    assert len(rows_of("sft", data["kto"], columns="label=")["data"]) == 12


@pytest.mark.parametrize("odd", ["flase", ""])
def test_one_unreadable_label_does_not_make_the_false_rows_good(table, odd):
    rows = [*numbered(2, label="true"), *numbered(2, label="false"), *numbered(1, label=odd)]
    with pytest.raises(InputError, match=r"(row|line) 5"):
        rows_of("sft", table(rows))


def test_a_label_that_marks_no_row_false_is_passed_over(table):
    assert len(rows_of("sft", table(numbered(2, label="history") + numbered(2, label="1")))["data"]) == 4


def test_inputs_past_a_limit_are_refused(table, tmp_path):
    with pytest.raises(InputError, match="over 1,000 messages"):
        rows_of("sft", table([{"messages": [USER, ANSWER] * 20_000}]))
    assert len(rows_of("sft", table([{"messages": [USER, ANSWER] * 500}]))["data"]) == 1
    path = table(numbered(10))
    with pytest.raises(InputError, match=r"at most 0\.99"):
        rows_of("sft", path, replay=path, replay_share=1 - 1e-12)
    with pytest.raises(InputError, match="at most 4096"):
        rows_of("sft", path, lora_rank=10**9)
    with pytest.raises(InputError, match="cut it at 65,536"):
        harness.export_openai("sft", table(numbered(10, completion="word " * 70_000)), tmp_path / "out")


def test_held_out_pairs_share_no_prompt_with_the_others(table):
    rows = rows_of(
        "dpo", table([{"prompt": f"q{i % 20}", "chosen": f"{i}", "rejected": "r"} for i in range(60)])
    )
    assert len(rows["held_out"]) == 6
    assert not {each.prompt for each in rows["held_out"]} & {each.prompt for each in rows["data"]}


@pytest.mark.parametrize(
    ("method", "row", "said"),
    [
        ("sft", {"promt": "q", "completion": "a"}, 'Rename "promt" to "question"'),
        ("sft", {"prompt": "q", "completoin": "a"}, "completoin"),
        ("sft", {"prompt": "q", "completion": " "}, 'nothing under "completion"'),
        ("sft", {"messages": "hello"}, "no list of messages"),
        ("sft", {"messages": [USER]}, "end with the assistant"),
        ("sft", {"messages": [ANSWER, USER]}, "take turns"),
        ("sft", {"messages": [USER, {"role": "judge", "content": "1"}]}, "unknown role"),
        ("sft", {"messages": [USER, {"role": "assistant", "content": None}]}, "empty assistant"),
        ("dpo", {"prompt": "q", "chosen": "a"}, "no rejected column"),
        ("dpo", {"chosen": [USER, ANSWER], "rejected": "No"}, "different prompts"),
        ("kto", {"prompt": "q", "completion": "a"}, "no label column"),
        ("kto", {"prompt": "q", "completion": "a", "label": "maybe"}, "neither true nor false"),
        ("dap", {"words": "a"}, "no text column"),
    ],
)
def test_a_bad_row_is_named(table, method, row, said):
    with pytest.raises(InputError, match=said):
        rows_of(method, table([row]))


def test_an_export_has_openais_supervised_format(cli, table, tmp_path):
    path = table([{"prompt": USER["content"], "completion": "你好"}] * 10)
    assert cli("train", "sft", "--data", path, "--out", "out", "--export", "openai").status == 0
    lines = (tmp_path / "out" / "train.jsonl").read_bytes().splitlines()
    assert list(map(json.loads, lines)) == [{"messages": [USER, ANSWER]}] * 10


def test_an_export_has_openais_preference_format(data, tmp_path):
    files = harness.export_openai("dpo", data["dpo"], tmp_path / "out.jsonl")
    assert {path.name: rows for path, rows in files.items()} == {"out.jsonl": 11, "out.validation.jsonl": 1}
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0]) == {
        "input": {"messages": [{"role": "user", "content": "Which city is 0?"}]},
        "preferred_output": [{"role": "assistant", "content": "Paris"}],
        "non_preferred_output": [{"role": "assistant", "content": "No idea."}],
    }


def test_an_export_that_openai_would_refuse_or_that_would_replace_a_file_writes_nothing(
    data, table, tmp_path
):
    with pytest.raises(InputError, match="needs 10 rows"):
        harness.export_openai("sft", table(numbered(9)), tmp_path / "out")
    with pytest.raises(InputError, match="Export sft or dpo"):
        harness.export_openai("kto", data["kto"], tmp_path / "out")
    with pytest.raises(InputError, match="--overwrite"):
        harness.export_openai("sft", data["sft"], data["sft"])
    assert not (tmp_path / "out").exists()
