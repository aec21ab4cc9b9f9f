"""Takes one job to a finished run, doing only what is not stored already."""

import re
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from harness.errors import InputError
from harness.files import fingerprint
from harness.planning.jobs import Job
from harness.requests import Request
from harness.running.answering import Answers, answer_missing
from harness.running.asking import Asker
from harness.running.grading import grade
from harness.store.jsonfiles import appending, write_lines
from harness.store.outputs import logs_of_model, read_outputs, request_key
from harness.store.records import Input, Manifest, Seconds
from harness.store.run import Run


def run_job(job: Job, ask: Asker) -> Run:
    inputs, requests = gather_requests(job)
    run = Run(ask.folder / _run_id(job, inputs))
    with run.writing():
        is_new = not run.folder.exists()
        created = datetime.now(UTC).isoformat(timespec="milliseconds")
        manifest = Manifest(run.folder.name, created, job.task_record, job.model_record)
        write_lines(run.folder / "inputs.jsonl", inputs)
        if not run.finished:
            run.save_manifest(manifest)
        log = run.folder / "outputs.jsonl"
        answers = Answers({} if ask.fresh else read_outputs(log, requests))
        try:
            with appending(log) as store:
                for other in () if ask.fresh else logs_of_model(ask.folder, job.model_record.fingerprint):
                    if missing := requests.keys() - answers.outputs.keys():
                        for key, stored in read_outputs(other, missing).items():
                            answers.outputs[key] = stored
                            store(stored)
                reused = len(answers.outputs)
                answer_missing(
                    job.executor, requests, answers, store, f"{job.task_record.name} on {job.model.name}"
                )
        except InputError:
            if is_new and not answers.outputs:
                shutil.rmtree(run.folder)
            raise
        del requests
        seconds = Seconds(answers.load_seconds, answers.model_seconds)
        return grade(run, manifest, inputs, answers, job.scorers, ask, seconds, reused)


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
    names = (task, Path(model).name or Path(model).resolve().name)
    return "-".join([code[:10], *(re.sub(r"[^\w.]+", "-", name)[:40].strip("-.") for name in names)])
