"""Six kinds of evaluation, beside lm-eval's command on the very prompts that we sent."""

import csv
import shutil
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle
from pathlib import Path

import harness
from benchmarks.agreement import answers_of, same_answers
from benchmarks.case import Case, Row, need, public, public_rows, read_rows, sermon_passages
from benchmarks.ours import one_way, time_eval
from benchmarks.peers import lm_eval, matrix_rate
from benchmarks.results import Aim, Peer, Result
from benchmarks.timing import time_call
from harness_tasks.bundled import DATA

_ACCURACY = {"metric_list": [{"metric": "acc"}]}
CHOICE = {"output_type": "multiple_choice", "doc_to_choice": "choices", "doc_to_target": 0, **_ACCURACY}


@dataclass(frozen=True)
class Workload:
    task: Path
    peer_tasks: Sequence[Row]
    batch_sizes: Sequence[int]
    aim: float | None
    choices: Callable[[str], Sequence[str]] = lambda item_id: ()


def _generation(max_tokens: int, *until: str) -> Row:
    decoding = {"until": list(until), "max_gen_toks": max_tokens, "do_sample": False}
    return {"output_type": "generate_until", "doc_to_target": "target", "generation_kwargs": decoding}


def cloze(case: Case, usual: int = 40) -> Workload:
    task = case.task("cloze", "askhist_cloze", case.draw(read_rows(DATA / "askhist_cloze.jsonl"), usual))
    expected = {"output_type": "loglikelihood", "doc_to_target": "target", **_ACCURACY}
    return Workload(task, [_generation(16, "\n"), expected], case.batches((16, 40), (128, 400)), 3)


def cmmlu(case: Case) -> Workload:
    """One subject's items, and then the next one's, since a subject's items share their shots."""
    folder, left = case.folder / "subjects", case.count(16)
    shutil.copytree(public("cmmlu/dev"), folder / "dev", copy_function=shutil.copyfile)
    (folder / "test").mkdir()
    subjects = []
    for file in case.shuffled(sorted(public("cmmlu/test").glob("*.csv"))):
        with file.open(encoding="utf-8", newline="") as source:
            header, *rows = csv.reader(source)
        if rows := case.shuffled(rows)[: case.per_subject][:left]:
            with (folder / "test" / file.name).open("w", encoding="utf-8", newline="") as target:
                csv.writer(target).writerows([header, *rows])
            subjects.append(file.stem)
            left -= len(rows)
    task = case.write("cmmlu.yaml", [{"task": "cmmlu", "data": folder, "subjects": subjects}])
    return Workload(task, [CHOICE], case.batches((1, 4), (4, 16, 64)), 10, lambda _: list("ABCD"))


def choices(case: Case) -> Workload:
    """Shaped like HellaSwag: the start of a passage, and four next phrases of six words."""
    passages = [passage.split() for passage in case.shuffled(sermon_passages(46))]
    endings = [" ".join(words[40:]) for words in passages]
    rows: list[Row] = [
        {
            "id": n,
            "question": " ".join(words[:40]),
            "choices": [endings[n - k] for k in (0, 901, 902, 903)],
            "label": 0,
        }
        for n, words in enumerate(passages[: case.count(20)])
    ]
    task = case.task("choices", "multiple_choice", rows, chat=False)
    return Workload(task, [CHOICE], case.batches((8, 32), (64, 256)), 4, lambda n: rows[int(n)]["choices"])


def squad(case: Case) -> Workload:
    """Passages are drawn, each with all of its questions."""
    rows = public_rows("qa/squad_history")
    passages = case.shuffled(dict.fromkeys(row["context"] for row in rows))
    rows = sorted(rows, key=lambda row: passages.index(row["context"]))[: case.count(10)]
    task = case.task("squad", "short_qa", rows, stop=["\nQuestion:"], review=False)
    return Workload(task, [_generation(64, "\nQuestion:")], case.batches((4, 10), (32, 128)), 3)


def perplexity(case: Case) -> Workload:
    passages = zip(case.draw(sermon_passages(1200), 2), cycle((2000, 6000, 4000, 4000)))
    task = case.task("perplexity", "perplexity", ({"text": text[:n].strip()} for text, n in passages))
    rolling = {"output_type": "loglikelihood_rolling", "doc_to_target": "text"}
    return Workload(task, [rolling], case.batches((1, 2), (1, 4, 16)), None)


def long(case: Case) -> Workload:
    """Open questions, in turn with short ones whose answers end early."""
    kinds = (
        public_rows("askhistorians/questions") + public_rows("sermons/catechism"),
        public_rows("qa/triviaqa"),
    )
    rows = list(chain(*zip(*map(case.shuffled, kinds), strict=False)))[: case.count(8)]
    stop = [each.replace("\\n", "\n") for each in case.stop]
    questions = ({"question": row["question"], "expected": "-"} for row in rows)
    task = case.task("long", "short_qa", questions, max_tokens=256, stop=stop)
    return Workload(task, [_generation(256, *stop)], case.batches((8, 32), (64, 256)), 2)


WORKLOADS: dict[str, Callable[[Case], Workload]] = {
    each.__name__: each for each in (cloze, cmmlu, choices, squad, perplexity, long)
}


def beside_lm_eval(
    case: Case, workload: Workload, run: harness.Run, model_args: str = ""
) -> tuple[Peer, str]:
    """The figures are those of one command at the best batch size, with its first pass, as ours are."""
    documents = [
        {"prompt": item.prompt, "text": text, "target": f" {text}", "choices": workload.choices(item.id)}
        for item in run.items()
        for text in item.expected[:1]
    ]
    need("lm_eval")
    data = {"data_files": {"test": case.write("documents.jsonl", documents)}}
    shared = {"dataset_path": "json", "dataset_kwargs": data, "test_split": "test", "doc_to_text": "prompt"}
    files = [
        case.write(f"same_{n}.yaml", [{"task": f"same_{n}", **shared, **task}])
        for n, task in enumerate(workload.peer_tasks)
    ]
    arguments = ["--model", "hf", "--model_args", f"pretrained={case.model},dtype={case.dtype}{model_args}"]
    arguments += ["--device", case.device, "--tasks", *map(str, files)]
    whole, record = time_call(
        case.folder, partial(lm_eval.command, arguments, workload.batch_sizes), whole=True
    )
    best, tried = record.best("")
    in_model = best.seconds + record.first_pass
    timing = replace(best, seconds=whole.seconds - record.clock_seconds + in_model, model_seconds=in_model)
    agreement = same_answers(answers_of(run), record.answers, case.dtype)
    return Peer("lm-eval", timing, agreement), f"{tried}; {record.first_pass:.2f} s more for its first pass"


def measure(case: Case, name: str) -> Iterator[Result]:
    workload = WORKLOADS[name](case)
    ours = time_eval(case, name, workload.task, case.model, **case.hardware)
    items, peer, aims = list(ours.run.items()), None, []
    notes = [f"{ours.run.summary.tokens_in:,} tokens in, {ours.run.summary.tokens_out or 0:,} out"]
    if case.wants("peer"):
        peer, tried = beside_lm_eval(case, workload, ours.run)
        notes.append(tried)
    ratio = workload.aim
    if name in ("cloze", "long") and (case.device, case.dtype) == ("cpu", "float32"):
        aims.append(matrix_rate.generation_aim(case, ours.run, scores_expected=name == "cloze"))
        ratio = None
    if name == "cloze" and ours.command:
        again = time_eval(one_way(case), name, workload.task, case.model, **case.hardware)
        aims.append(Aim("seconds to repeat:", again.first.seconds, "most", 1))
    elif name == "cmmlu":
        notes.append(f"subjects: {', '.join(dict.fromkeys(item.group for item in items))}")
    elif name == "long":
        lengths = [item.tokens_out or 0 for item in items]
        notes.append(
            f"answers of {min(lengths)} to {max(lengths)} tokens, median {statistics.median(lengths)}"
        )
    elif name == "perplexity":
        aims.append(matrix_rate.aim(case, ours.run))
    yield Result(name, len(items), ours, peer, notes, aims, ratio, 2 if name == "cloze" else None)
