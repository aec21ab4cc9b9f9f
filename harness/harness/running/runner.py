"""Takes one job to a finished run, doing only what is not stored already."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from harness.errors import InputError
from harness.files import fingerprint
from harness.planning.jobs import Job
from harness.planning.scorer_setup import ReadyScorer
from harness.requests import Request
from harness.running.answering import Answers, answer_missing
from harness.running.asking import Asker
from harness.running.grading import grade
from harness.store.jsonfiles import write_lines
from harness.store.outputs import borrowed_outputs, read_outputs, request_key, storing
from harness.store.records import Input, Manifest, Seconds
from harness.store.run import Run


@dataclass(frozen=True)
class Answered:
    """A run whose model has done its part."""

    run: Run
    manifest: Manifest
    inputs: Sequence[Input]
    answers: Answers
    scorers: Sequence[ReadyScorer]
    reused: int

    def score(self, ask: Asker) -> Run:
        seconds = Seconds(self.answers.load_seconds, self.answers.model_seconds)
        with self.run.writing():
            return grade(
                self.run, self.manifest, self.inputs, self.answers, self.scorers, ask, seconds, self.reused
            )


def answer_job(job: Job, folder: Path, fresh: bool) -> Answered:
    inputs, requests = gather_requests(job)
    run = Run(folder / _run_id(job, inputs))
    with run.writing():
        is_new = not run.folder.exists()
        created = datetime.now(UTC).isoformat(timespec="milliseconds")
        manifest = Manifest(run.folder.name, created, job.task_record, job.model_record)
        write_lines(run.folder / "inputs.jsonl", inputs)
        if not run.finished:
            run.save_manifest(manifest)
        answers = Answers({} if fresh else read_outputs(run.log, requests))
        try:
            with storing(run, fresh) as store:
                missing = () if fresh else requests.keys() - answers.outputs.keys()
                for stored in borrowed_outputs(run, job.model_record.fingerprint, missing):
                    answers.outputs[stored.key] = stored
                    store(stored)
                reused = len(answers.outputs)
                description = f"{job.task_record.name} on {job.model.name}"
                answer_missing(job.executor, requests, answers, store, description)
        except InputError:
            if is_new and not answers.outputs:
                shutil.rmtree(run.folder)
            raise
    return Answered(run, manifest, inputs, answers, job.scorers, reused)


def gather_requests(job: Job) -> tuple[list[Input], dict[str, Request]]:
    """What is stored of each item, and the distinct requests by key."""
    inputs, by_key = [], dict[str, Request]()
    for item, requests in job.requests():
        keys = {name: request_key(request, job.by_item) for name, request in requests.items()}
        by_key.update(zip(keys.values(), requests.values(), strict=True))
        if item.prompt.shots:
            item = replace(item, prompt=replace(item.prompt, shots=()))
        inputs.append(Input(item, keys, {name: request.kind for name, request in requests.items()}))
    return inputs, by_key


def _run_id(job: Job, inputs: list[Input]) -> str:
    """The same command names the same run. The hash comes first, so that a few characters find it."""
    task, model = job.task_record, job.model_record
    scorers = [scorer.fingerprint for scorer in task.scorers]
    asked = [each.keys for each in inputs]
    code = fingerprint([task.fingerprint, task.primary, scorers, model.fingerprint, model.additions, asked])
    return run_name(code, task.name, model.name)


def run_name(code: str, task: str, model: str) -> str:
    """The names are hashed too, or two copies of one model would share the short id that tables show."""
    names = (task, Path(model).name or Path(model).resolve().name)
    parts = [re.sub(r"[^\w.]+", "-", name)[:40].strip("-.") for name in names]
    return "-".join([fingerprint([code, parts])[:10], *parts])
