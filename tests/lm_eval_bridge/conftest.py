"""Small model-written documents in the shapes of lm-eval's data sets, and lm-eval itself as the peer."""

import json
import random
from pathlib import Path

import pytest

_WORDS = [
    "the",
    "empire",
    "fell",
    "in",
    "west",
    "year",
    "capital",
    "of",
    "France",
    "is",
    "Paris",
    "who",
    "won",
    "battle",
    "William",
    "Roman",
    "until",
]


def _documents(count, seed):
    draw = random.Random(seed)

    def say(words):
        return " ".join(draw.choices(_WORDS, k=words))

    def four():
        return [say(length) for length in draw.sample(range(1, 6), 4)]

    def pair(labels):
        return {"sentence1": say(6), "sentence2": say(5), "label": draw.randrange(labels)}

    shapes = {
        "arc_easy": lambda: {
            "question": say(7),
            "choices": {"text": four(), "label": list("ABCD")},
            "answerKey": draw.choice("ABCD"),
        },
        "hellaswag": lambda: {
            "activity_label": say(1),
            "ctx_a": f"{say(4)} [title] {say(2)}",
            "ctx_b": say(2),
            "endings": four(),
            "label": str(draw.randrange(4)),
        },
        "winogrande": lambda: {
            "sentence": f"{say(4)} _ {say(3)}.",
            "option1": "Paris",
            "option2": "William",
            "answer": draw.choice("12"),
        },
        "cmmlu_agronomy": lambda: {
            "Question": f"北京是{say(2)}",
            **dict(zip("ABCD", four(), strict=True)),
            "Answer": draw.choice("ABCD"),
        },
        "mmlu": lambda: {"question": say(6), "choices": four(), "answer": draw.randrange(4)},
        "mrpc": lambda: pair(2),
        "cola": lambda: {"sentence": say(6), "label": draw.randrange(2)},
        "cb": lambda: {"premise": say(6), "hypothesis": say(3), "label": draw.randrange(3)},
        "lambada_openai": lambda: {"text": say(12)},
        "wikitext": lambda: {"page": f" = {say(2)} = \n {say(draw.randrange(20, 700))} @-@ {say(3)} . \n"},
        "gsm8k": lambda: {"question": say(5), "answer": f"{say(3)}\n#### {draw.randrange(10)}"},
        "triviaqa": lambda: {"question": say(5), "answer": {"aliases": [say(1), say(2)]}},
        "wmt16-de-en": lambda: {"translation": {"de": say(5), "en": say(6)}},
    }
    return {name: [shape() for _ in range(count)] for name, shape in shapes.items()}


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


@pytest.fixture(scope="session", autouse=True)
def _datasets_stay_local(tmp_path_factory):
    import datasets

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        patch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path_factory.mktemp("datasets"))
        yield


@pytest.fixture(scope="session")
def documents(tmp_path_factory):
    """`documents(shape, count)` gives files by split, for lm-eval's `data_files`."""
    folder = tmp_path_factory.mktemp("documents")

    def write(shape, count=12):
        test, train = (
            write_rows(folder / f"{shape}-{count}-{seed}.jsonl", _documents(count, seed)[shape])
            for seed in (0, 1)
        )
        return {"test": test, "validation": test, "train": train, "dev": train}

    return write


@pytest.fixture(scope="session")
def definition():
    """The file in which lm-eval defines a task."""
    from harness_plugins.lm_eval.task_index import built_in

    return lambda name: str(built_in()[name].yaml_path)


@pytest.fixture
def task_file(tmp_path, documents, definition):
    """`task_file(name, **keys)`: lm-eval's own definition, with only its data and these keys replaced."""

    def write(name, shape=None, count=12, **keys):
        local = {"dataset_path": "json", "dataset_name": None}
        files = {"dataset_kwargs": {"data_files": documents(shape or name, count)}}
        path = tmp_path / f"{keys.get('task', name)}.yaml"
        path.write_text(json.dumps({"include": definition(name), **local, **files, **keys}))
        return path

    return write


@pytest.fixture
def group_file(tmp_path, task_file):
    """Three tasks of unequal size, two of them in an inner group."""

    def write(name, *metrics):
        for task, count in (("small", 5), ("middle", 8), ("large", 12)):
            task_file(name, count=count, task=task)
        summed = {"aggregate_metric_list": list(metrics)}
        (tmp_path / "inner.yaml").write_text(
            json.dumps({"group": "inner", "task": ["small", "large"], **summed})
        )
        (tmp_path / "all.yaml").write_text(
            json.dumps({"group": "all", "task": ["inner", "middle"], **summed})
        )
        return tmp_path / "all.yaml"

    return write


@pytest.fixture(scope="session")
def model(tiny_model):
    return tiny_model("qwen", max_position_embeddings=1024)


@pytest.fixture
def peer(model):
    """`peer(file, **options)`: lm-eval's results with its own `hf` model; with `out`, its files too."""
    from lm_eval import simple_evaluate
    from lm_eval.loggers import EvaluationTracker
    from lm_eval.models.huggingface import HFLM
    from lm_eval.tasks import TaskManager

    def run(file, folder=model, out=None, hf=None, **options):
        manager = TaskManager(include_defaults=False, include_path=Path(file).parent)
        tracker = out and EvaluationTracker(output_path=str(out))
        with pytest.MonkeyPatch.context() as patch:
            # These ask the hub for the model's commit, and list the machine's packages.
            patch.setattr(HFLM, "get_model_info", lambda _: {})
            patch.setattr("lm_eval.evaluator.add_env_info", lambda _: None)
            results = simple_evaluate(
                "hf",
                {"pretrained": str(folder), "dtype": "float32", **(hf or {})},
                [Path(file).stem],
                task_manager=manager,
                evaluation_tracker=tracker,
                **{"device": "cpu", "batch_size": 12, "bootstrap_iters": 0, **options},
            )
        if tracker:
            samples = results.pop("samples")
            tracker.save_results_aggregated(results, samples)
            for task, lines in samples.items():
                tracker.save_results_samples(task, lines)
        return results

    return run


@pytest.fixture(scope="session")
def values():
    """A task's or a group's scores in lm-eval's results, or a run's, by our names, to compare with `==`."""

    def of(found, name=None):
        if name is None:
            return {metric: each.value for metric, each in found.items() if metric != "no_answer"}
        scores = {k: v for k, v in found["results"][name].items() if "," in k and "_stderr" not in k}
        assert scores
        return pytest.approx({key.removesuffix(",none"): value for key, value in scores.items()}, rel=1e-4)

    return of
