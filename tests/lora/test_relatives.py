"""`--with-base` and `--checkpoints`."""

import shutil

import pytest


def models(done):
    assert done.status == 0, done.err
    return [run["model"] for run in done.json["runs"]]


def test_the_base_runs_first_and_once_and_is_the_baseline(lora, evaluate, tiny_model):
    lora("a"), lora("b", seed=1)
    done = evaluate("--model", "a", "b", "--with-base")
    assert models(done) == [str(tiny_model()), "a", "b"]
    assert {each["a"] for each in done.json["comparisons"]} == {done.json["runs"][0]["id"]}


def test_a_base_that_is_named_anyway_moves_to_the_front(lora, evaluate, tiny_model, tmp_path):
    lora("a", shutil.copytree(tiny_model(), tmp_path / "base"))
    assert models(evaluate("--model", "a", "./base", "--with-base")) == ["./base", "a"]


def test_the_base_of_a_chained_adapter_is_its_parent(lora, evaluate, tiny_model):
    first = lora("first")
    lora("second", first.folder, on=first.hf_model.merge_and_unload(), seed=1)
    assert models(evaluate("--model", "second", "--with-base")) == [str(first.folder), "second"]
    assert models(evaluate("--model", "second", "first", "--with-base")) == [
        str(tiny_model()),
        "first",
        "second",
    ]


def test_whole_weights_from_elsewhere_need_their_base_named(evaluate, tiny_model):
    tuned, base = str(tiny_model(seed=1)), str(tiny_model())
    refused = evaluate("--model", tuned, "--with-base")
    assert refused.status == 2
    assert "-M base=SPEC" in refused.err
    assert models(evaluate("--model", tuned, "--with-base", "-M", f"base={base}")) == [base, tuned]


@pytest.fixture
def output(lora, tmp_path):
    for step in (100, 9, 20):
        lora(f"out/checkpoint-{step}", seed=step)
    (tmp_path / "out/checkpoint-notes").mkdir()
    return ["out/checkpoint-9", "out/checkpoint-20", "out/checkpoint-100"]


def test_checkpoints_run_in_the_order_of_their_steps(output, evaluate, tiny_model):
    assert models(evaluate("--model", "out", "--checkpoints", "--with-base")) == [str(tiny_model()), *output]


def test_the_output_itself_runs_last_unless_it_is_a_copy_of_a_checkpoint(output, lora, evaluate):
    lora("out", seed=100)
    assert models(evaluate("--model", "out", "--checkpoints")) == output
    lora("out", seed=101)
    assert models(evaluate("--model", "out", "--checkpoints")) == [*output, "out"]


def test_checkpoints_of_whole_weights_use_the_tokenizer_of_their_output(evaluate, tiny_model, tmp_path):
    shutil.copytree(tiny_model(), tmp_path / "out")
    shutil.copytree(tiny_model(seed=1), tmp_path / "out/checkpoint-1", ignore=shutil.ignore_patterns("tok*"))
    assert models(evaluate("--model", "out", "--checkpoints")) == ["out/checkpoint-1", "out"]


def test_the_flag_and_the_folder_each_point_to_the_other(output, evaluate):
    assert "Add --checkpoints" in evaluate("--model", "out").err
    assert "no checkpoint-N folders" in evaluate("--model", output[0], "--checkpoints").err
