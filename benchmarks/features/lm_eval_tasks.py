"""lm-eval's own task definitions, run by it and by us. Public texts stand in for each one's documents."""

import csv
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.agreement import same_numbers
from benchmarks.case import Case, Row, need, public, public_rows, sermon_passages
from benchmarks.ours import Ours, time_eval
from benchmarks.peers import lm_eval, matrix_rate
from benchmarks.results import Peer, Result
from benchmarks.timing import time_call

MAX_TOKENS = 48
# The items at size 1, the shots, and lm-eval's batch sizes on a CPU. The first warms both sides up.
TASKS = {
    "lambada_standard": (1, 0, (1,)),
    "arc_easy": (3, 5, (4, 12)),
    "cmmlu": (8, 5, (1,)),
    "hellaswag": (4, 0, (8, 16)),
    "winogrande": (12, 0, (8, 32)),
    "mrpc": (10, 0, (4, 16)),
    "cola": (20, 0, (8, 32)),
    "lambada_openai": (8, 0, (4, 12)),
    "wikitext": (1, 0, (1,)),
    "triviaqa": (16, 0, (32,)),
    "gsm8k": (4, 3, (16,)),
    "wmt14-fr-en": (4, 1, (16,)),
}
# Their prompts have next to nothing in common, so on a CPU the aim is a share of the matrix rate.
_UNSHARED = ("mrpc", "cola", "lambada_openai", "wikitext")


def _documents(case: Case, subject: Path) -> dict[str, list[Row]]:
    draw = random.Random(case.seed)
    passages = [each.replace("_", "").split() for each in case.shuffled(sermon_passages(60))[:1000]]
    pairs, facts = public_rows("similarity/sts16"), public_rows("qa/nq_open_history")

    def question(row: Row) -> Row:
        choices = [each["answers"][0] for each in draw.sample(facts, 3)]
        choices.insert(right := draw.randrange(4), row["answers"][0])
        return {
            "question": row["question"],
            "choices": {"text": choices, "label": list("ABCD")},
            "answerKey": "ABCD"[right],
        }

    def ending(words: list[str]) -> Row:
        endings = [" ".join(each[-10:]) for each in draw.sample(passages, 3)]
        endings.insert(right := draw.randrange(4), " ".join(words[30:40]))
        start = {"activity_label": "Preaching", "ctx_a": " ".join(words[:29]), "ctx_b": words[29]}
        return start | {"endings": endings, "label": str(right)}

    def blank(words: list[str], right: int) -> Row:
        options = {f"option{right}": words[13], f"option{3 - right}": words[2]}
        return {"sentence": " ".join([*words[:13], "_", *words[14:20]]), **options, "answer": str(right)}

    def addition(a: int, b: int) -> Row:
        asked = f"A shop has {a} maps and gets {b} more. How many maps does it have?"
        return {"question": asked, "answer": f"It has {a} + {b} = {a + b} maps.\n#### {a + b}"}

    with subject.open(encoding="utf-8", newline="") as file:
        cmmlu = [{key: row[key] for key in ("Question", *"ABCD", "Answer")} for row in csv.DictReader(file)]
    last_words = [{"text": " ".join(words)} for words in passages]
    return {
        "lambada_standard": [{"text": "A warm up"}] * 6,
        "arc_easy": list(map(question, facts)),
        "cmmlu": cmmlu,
        "hellaswag": list(map(ending, passages)),
        "winogrande": [blank(words, draw.choice((1, 2))) for words in passages],
        "mrpc": [row | {"label": int(row["score"] >= 3)} for row in pairs],
        "cola": [
            {"sentence": " ".join(row["sentence1"].split()[:: 1 if n % 2 else -1]), "label": n % 2}
            for n, row in enumerate(pairs)
        ],
        "lambada_openai": last_words,
        "wikitext": [{"page": text} for text in sermon_passages(500)],
        "triviaqa": [
            {"question": row["question"].rstrip("?"), "answer": {"aliases": row["answers"]}}
            for row in public_rows("qa/triviaqa")
        ],
        "gsm8k": [addition(a, b) for a in range(2, 30) for b in range(2, 10)],
        # Another English version stands for the French, so that a small model scores above 0.
        "wmt14-fr-en": [
            {"translation": {"fr": r["kjv"], "en": r["web"]}} for r in public_rows("similarity/mark1")
        ],
    }


def _definitions(names: list[str]) -> list[str]:
    from harness_plugins.lm_eval.task_index import built_in

    return [str(built_in()[name].yaml_path) for name in names]


def _task_files(case: Case) -> dict[Path, list[int]]:
    subject = case.shuffled(sorted(public("cmmlu/test").glob("*.csv")))[0]
    names = [f"cmmlu_{subject.stem}" if name == "cmmlu" else name for name in TASKS]
    _, definitions = time_call(case.folder, partial(_definitions, names))
    documents, files = _documents(case, subject), {}
    for (name, (items, shots, sizes)), definition in zip(TASKS.items(), definitions, strict=True):
        rows = case.shuffled(documents[name])
        test = case.write(f"{name}.jsonl", rows[5 : 5 + case.count(items)])
        train = case.write(f"{name}-shots.jsonl", rows[:5])
        splits = {"test": test, "validation": train if "wmt" in name else test, "train": train, "dev": train}
        data = {"dataset_path": "json", "dataset_name": None, "dataset_kwargs": {"data_files": splits}}
        task = {"include": definition, "task": name, **data, "num_fewshot": shots}
        files[case.write(f"{name}.yaml", [task])] = case.batches(sizes, (8, 32, 128))
    return files


def measure(case: Case) -> Iterator[Result]:
    need("lm_eval")
    files = _task_files(case)
    ours = time_eval(
        case, "tasks", list(files), case.model, task_options={"max_tokens": MAX_TOKENS}, **case.hardware
    )
    runs = {task.removeprefix("lm_eval:"): run for (task, _), run in ours.runs().items()}
    yield Result("lm-eval-tasks", sum(run.summary.n for run in runs.values()), ours)
    work = partial(lm_eval.definitions, files, {"pretrained": case.model, **case.hardware}, MAX_TOKENS)
    record = time_call(case.folder, work)[1] if case.wants("peer") else None
    for name in list(TASKS)[1:]:
        run, peer, notes = runs[name], None, []
        if record:
            best, tried = record.best(name)
            scores = {
                key.removesuffix(",none"): value
                for key, value in record.scores[name].items()
                if "," in key and "_stderr" not in key
            }
            # In half precision a near tie can turn an item, which moves a mean by one item's share.
            slack = (
                {"rel_tol": 1e-4}
                if case.dtype == "float32"
                else {"rel_tol": 0.25, "abs_tol": 0.05 + 1 / run.summary.n}
            )
            same = same_numbers(
                "scores", [run.metrics[each].value for each in scores], list(scores.values()), **slack
            )
            peer, notes = Peer("lm-eval", replace(best, seconds=0, peak_mib=0), same), [tried]
        # One command ran them all, so a task has only its seconds in the model.
        share = replace(ours.first, seconds=0, peak_mib=0, model_seconds=run.summary.seconds.model)
        result = Result(f"lm_eval:{name}", run.summary.n, Ours(share, None, ours.folder), peer, notes)
        if name in _UNSHARED and case.device == "cpu":
            yield replace(result, aims=[matrix_rate.aim(case, run, every_token=name == "wikitext")])
        else:
            yield replace(result, model_aim=8 if name in ("arc_easy", "cmmlu") else 2)
