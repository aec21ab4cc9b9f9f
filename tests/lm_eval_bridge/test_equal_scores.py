"""lm-eval's own definitions, run by lm-eval and by us, give the same prompts, outputs and scores."""

import pytest

import harness

SHORT = {"max_gen_toks": 12}


@pytest.fixture
def ours(tmp_path, model):
    def run(file, folder=model, **options):
        [found] = harness.evaluate(file, folder, runs=tmp_path / "runs", dtype="float32", **options)
        assert found.complete
        return found

    return run


@pytest.mark.parametrize(
    ("name", "shots"),
    [
        ("arc_easy", 3),
        ("hellaswag", 0),
        ("winogrande", 1),
        ("cmmlu_agronomy", 5),
        ("mrpc", None),
        ("cola", None),
        ("cb", None),
        ("lambada_openai", None),
        ("wikitext", None),
        ("gsm8k", None),
        ("triviaqa", 2),
        ("wmt16-de-en", 1),
    ],
)
def test_a_real_task_scores_as_in_lm_eval(name, shots, task_file, peer, ours, values):
    file = task_file(name)
    theirs = peer(file, num_fewshot=shots, gen_kwargs=SHORT, limit=10)
    run = ours(file, shots=shots, limit=10, task_options={"max_tokens": 12})
    assert run.task == f"lm_eval:{name}"
    assert values(run.metrics) == values(theirs, name)
    for item, sample in zip(run.items(), theirs["samples"][name][:10], strict=True):
        context, response = sample["arguments"][0][0], sample["resps"][0][0]
        if isinstance(response, float):
            assert item.logprobs == pytest.approx([response], rel=1e-5)
        elif isinstance(response, str):
            assert (item.prompt, item.output) == (context, response)
        else:
            assert (item.prompt, item.logprobs[0]) == (context, pytest.approx(response[0], abs=1e-3))
    assert all(metric.per_item for metric in run.summary.definitions)


def test_a_tokenizer_that_adds_bos_scores_alike(task_file, peer, ours, values, tiny_model):
    folder = tiny_model("llama")
    metrics = [{"metric": name} for name in ("acc", "acc_mutual_info", "brier_score", "acc_bytes")]
    file = task_file("arc_easy", metric_list=metrics)
    assert values(ours(file, folder).metrics) == values(peer(file, folder), "arc_easy")
    # By default lm-eval puts a second BOS before a whole text, and scores it.
    file = task_file("wikitext", count=3)
    theirs = peer(file, folder, hf={"add_bos_token": False})
    assert values(ours(file, folder).metrics) == values(theirs, "wikitext")


@pytest.mark.parametrize("by_size", [True, False])
@pytest.mark.parametrize(("name", "metric"), [("arc_easy", "acc_norm"), ("lambada_openai", "perplexity")])
def test_a_group_and_its_parts_score_as_in_lm_eval(name, metric, by_size, group_file, peer, ours, values):
    file = group_file(name, {"metric": metric, "weight_by_size": by_size})
    theirs, run = peer(file, limit=9), ours(file, limit=9)
    assert (run.summary.n, run.summary.primary) == (5 + 8 + 9, metric)
    assert {metric: run.metrics[metric].value} == values(theirs, "all")
    assert {metric: run.summary.groups["inner"][metric].value} == values(theirs, "inner")
    for task in ("small", "middle", "large"):
        assert values(run.summary.groups[task]) == values(theirs, task)
    assert run.metrics[metric].low < run.metrics[metric].value < run.metrics[metric].high


def test_shots_follow_the_seed_and_the_instruction(task_file, peer, ours):
    file = task_file("arc_easy")
    theirs = peer(file, num_fewshot=2, fewshot_random_seed=7, system_instruction="Think.", limit=4)
    run = ours(file, shots=2, limit=4, task_options={"fewshot_seed": 7, "instruction": "Think."})
    assert [item.prompt for item in run.items()] == [
        s["arguments"][0][0] for s in theirs["samples"]["arc_easy"]
    ]


def test_a_chat_has_the_turns_that_lm_eval_gives_it(task_file, peer, ours, tiny_model):
    folder, file = tiny_model("qwen", chat=True), task_file("triviaqa", gen_prefix="It is")
    theirs = peer(file, folder, num_fewshot=2, apply_chat_template=True, gen_kwargs=SHORT, limit=4)
    run = ours(file, folder, shots=2, limit=4, task_options={"chat": True, "max_tokens": 12})
    expected = [(s["arguments"][0][0], s["resps"][0][0]) for s in theirs["samples"]["triviaqa"]]
    assert [(item.prompt, item.output) for item in run.items()] == expected


def test_a_task_written_in_python_may_mix_kinds_of_request(task_file, peer, ours, values, tmp_path):
    (tmp_path / "code.py").write_text(
        """
from lm_eval.api.instance import Instance
from lm_eval.api.task import ConfigurableTask

class Mixed(ConfigurableTask):
    def __init__(self, config):
        super().__init__(config={key: value for key, value in config.items() if key != "class"})

    def construct_requests(self, doc, ctx, metadata, **_):
        return [
            Instance("generate_until", doc, (ctx, {"until": ["."], "max_gen_toks": 6}), 0, metadata),
            Instance("loglikelihood", doc, (ctx, " unanswerable"), 1, metadata),
        ]

    def process_results(self, doc, results):
        text, (logprob, _) = results
        return {"length": len(text), "logprob": logprob}
"""
    )
    base = task_file("triviaqa", count=4, task="base", filter_list=None)
    (file := tmp_path / "mixed.yaml").write_text(
        f"include: {base.name}\ntask: mixed\nclass: !function code.Mixed"
    )
    assert values(ours(file).metrics) == values(peer(file), "mixed")
