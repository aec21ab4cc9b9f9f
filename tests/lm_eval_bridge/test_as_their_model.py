"""lm-eval's own command, on our engine."""

import json
from pathlib import Path

import pytest


@pytest.fixture
def theirs_on_ours(cli, monkeypatch):
    from harness_plugins.lm_eval.task_index import TaskIndex

    # The tasks here are files, so the slow walk through lm-eval's own is left out.
    monkeypatch.setattr(TaskIndex, "build", staticmethod(lambda paths: {}))
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda _: None)
    monkeypatch.setattr("lm_eval.__main__.setup_logging", lambda: None)

    def run(files, *arguments):
        tasks = ",".join(map(str, files))
        found = cli("lm_eval", "--tasks", tasks, "--output_path", "out", "--log_samples", *arguments)
        found.samples = {
            path.name.split("_2")[0].removeprefix("samples_"): list(
                map(json.loads, path.read_text().split("\n")[:-1])
            )
            for path in Path("out").rglob("samples_*")
        }
        return found

    return run


@pytest.mark.parametrize("chat", [False, True])
def test_every_kind_of_request_is_answered_as_by_hf(chat, task_file, peer, tiny_model, request):
    folder, names = tiny_model("qwen", chat=True), ["arc_easy", "wikitext", "triviaqa"]
    files = [task_file(name, count=3, num_fewshot=0 if name == "wikitext" else 2) for name in names]
    expected = [
        peer(file, folder, apply_chat_template=chat, gen_kwargs={"max_gen_toks": 8}) for file in files
    ]
    found = request.getfixturevalue("theirs_on_ours")(
        files,
        *("--model", "hf", "--model_args", f"pretrained={folder},dtype=float32", "--batch_size", "auto"),
        *("--gen_kwargs", "max_gen_toks=8", *["--apply_chat_template"] * chat),
    )
    assert found.status == 0
    assert "|word_perplexity|" in found.out.replace(" ", "")
    assert json.loads(next(Path("out").rglob("results_*")).read_text())["config"]["model"] == "harness"
    for name, results in zip(names, expected, strict=True):
        for ours, theirs in zip(found.samples[name], results["samples"][name], strict=True):
            assert ours["prompt_hash"] == theirs["prompt_hash"]
            for [given], [wanted] in zip(ours["resps"], theirs["resps"], strict=True):
                if name == "triviaqa":
                    assert given == wanted
                elif name == "wikitext":
                    assert float(given) == pytest.approx(wanted, rel=1e-5)
                else:
                    assert (float(given[0]), given[1]) == (pytest.approx(wanted[0], abs=1e-3), str(wanted[1]))


def test_sampled_repeats_differ(task_file, model, request):
    file = task_file("triviaqa", count=2, repeats=3)
    sampling = ("--gen_kwargs", "max_gen_toks=8,do_sample=True,temperature=1")
    found = request.getfixturevalue("theirs_on_ours")(
        [file], "--model_args", f"pretrained={model}", *sampling
    )
    assert [len(set(sample["resps"][0])) for sample in found.samples["triviaqa"]] == [3, 3]


@pytest.mark.parametrize(
    ("more", "message"), [("max_length=8", "12 of 12 requests failed"), ("parallelize=True", "parallelize")]
)
def test_what_the_engine_cannot_do_stops_the_command(more, message, task_file, model, request):
    file = task_file("arc_easy")
    found = request.getfixturevalue("theirs_on_ours")([file], "--model_args", f"pretrained={model},{more}")
    assert (found.status, found.samples) == (2, {})
    assert message in found.err
