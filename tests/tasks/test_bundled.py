import pytest

from harness.registry import registry
from harness.tasks import describe
from harness_tasks.bundled import bundled

NO_GRADER = {"only_scorers": "overlap"}
SIZES = {
    "short_qa": 400,
    "multiple_choice": 40,
    "classify": 100,
    "extract": 100,
    "soae_classification": 100,
    "soae_extraction": 100,
    "soae_qa": 100,
}


@pytest.mark.parametrize(("task", "size"), SIZES.items())
def test_a_task_needs_no_data_and_its_references_score_in_full(run, task, size):
    result = run(task, **(NO_GRADER if task == "soae_qa" else {}))
    assert (result.summary.n, result.summary.failed) == (size, 0)
    assert result.metrics[result.summary.primary] == 1


@pytest.mark.parametrize("task", [*SIZES, "open_qa", "sermon_qa", "style", "toxicity", "perplexity"])
def test_a_task_takes_a_limit_and_shots_and_says_that_its_data_is_model_written(cli, tiny_model, task):
    result = cli("eval", "--task", task, "--model", tiny_model(), "--limit", 2, "--shots", 1, "--dry-run")
    assert result.status == 0, result.err
    assert "model-written" in describe(registry().load("tasks", task))


def test_soae_shots_come_from_the_training_items(run, lines):
    first = lines(bundled("soae_qa_train").source)[0]
    assert first["question"] in run("soae_qa", limit=1, shots=1, **NO_GRADER).items[0]["prompt"]


@pytest.mark.parametrize(
    ("task", "file", "options", "size"),
    [
        ("short_qa", "qa/squad_history.jsonl", {}, 225),
        ("soae_classification", "chinese/classify_finfe_test.jsonl", {}, 300),
        ("soae_extraction", "chinese/extract_cluener_test.jsonl", {}, 300),
        ("soae_extraction", "chinese/extract_finese_test.jsonl", {"columns": "question=event_type"}, 300),
        ("soae_qa", "chinese/qa_discfin.jsonl", NO_GRADER, 100),
        ("soae_qa", "general/alpaca_zh.jsonl", NO_GRADER, 300),
        ("sermon_qa", "sermons/catechism.jsonl", {"only_scorers": "tfidf"}, 82),
    ],
)
def test_public_sets_run_as_they_are(run, public_data, task, file, options, size):
    result = run(task, public_data / file, **options)
    assert (result.summary.n, result.summary.failed) == (size, 0)
    assert result.metrics[result.summary.primary] == pytest.approx(1)


def test_a_users_own_data_is_not_called_model_written(run):
    own = run("short_qa", [{"question": "Who wrote Emma?", "expected": "Jane Austen"}])
    assert "model-written" in run("short_qa", limit=1).run.manifest.task.description
    assert own.run.manifest.task.description.endswith(".")
    assert "model-written" not in own.run.manifest.task.description
