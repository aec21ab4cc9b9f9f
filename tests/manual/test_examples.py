"""Runs each page's shell and Python examples as written, in a folder with the files that it names."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard
from saved_models import write_gguf

import harness
from harness.tables import write_table

PROJECT = Path(__file__).parents[2]
# These install the project, measure it, need a server or vLLM, or train for many minutes.
NOT_RUN = re.compile(r"pip install|pytest|-m benchmarks|--base-url|vllm:|harness study (?!.*--dry-run)")
# The gate may fail a model, and the rating page is served until Ctrl-C.
SHELL = """set -e
harness() {
    if [[ $1 == rate && $* != *--import* ]]; then timeout --preserve-status -s INT 8 harness "$@"
    else command harness "$@" || [[ $? == 3 && $* == *--fail-if-worse* ]]; fi
}
"""
TRAINER = """
import datasets, harness
from trl import SFTConfig, SFTTrainer
from functools import partial
SFTConfig, model = partial(SFTConfig, use_cpu=True), "base"
train = held_out = datasets.Dataset.from_dict({"text": ["The ferry leaves at nine."]})
"""
HANDBOOK = """# Port Ennor

The lighthouse of Port Ennor was built in 1871. The harbour master of Port Ennor is Maud Tregear.

## Visiting

A ticket for the tower costs 6 pounds for each adult.
The spiral staircase has 142 steps from the door to the lamp.
The ferry from Port Ennor sails to Kestle Island every morning.
Dogs must stay on a lead within 50 metres of the cliff.
"""
ROWS = [{"id": f"q{n}", "question": f"Who owns boat {n}?", "answer": f"Skipper{n}"} for n in range(12)]


def examples(page):
    """Each block's language and code. One that the text says to save has its file's name instead."""
    _, *parts = re.split(
        r"^```(\w*)\n(.*?)^```$", text := page.read_text(encoding="utf-8"), flags=re.M | re.S
    )
    for prose, language, code in zip(
        [text.partition("```")[0], *parts[2::3]], parts[::3], parts[1::3], strict=False
    ):
        if saved := re.search(r"Save [\w ]*?(?:about [\w ]+)?as `(\S+)`", prose):
            yield saved[1], code
        elif language == "python":
            yield language, code
        elif language == "sh":
            lines = code.replace("\\\n", "").splitlines(keepends=True)
            if not any(map(NOT_RUN.search, lines)):
                yield language, code
            elif dry_runs := [
                line for line in lines if line.startswith("harness study") and "--dry-run" in line
            ]:
                yield language, "".join(dry_runs)


@pytest.fixture
def users_files(tiny_model, tmp_path, monkeypatch):
    """Makes what a page takes the reader to have. Tiny models stand for theirs."""
    monkeypatch.chdir(tmp_path)

    def models(*names):
        for seed, name in enumerate(names):
            shutil.copytree(tiny_model(seed=seed, chat=True), name)

    def runs(*names):
        models(*names)
        harness.evaluate("short_qa", list(names), data=ROWS, task_options={"max_tokens": 4})

    def documents(*folders):
        for folder in map(Path, folders):
            folder.mkdir()
            (folder / "port.md").write_text(HANDBOOK)

    def fine_tune():
        models("base", "released", "candidate")
        documents("handbook")
        for name in ("questions.csv", "questions.xlsx"):
            write_table(name, ROWS)
        harness.train("sft", "base", "questions.csv", "adapter", steps=1)

    def export():
        shutil.copytree(tiny_model(hidden_size=64, intermediate_size=128, head_dim=16), "merged")
        write_gguf(Path("merged"), "model.gguf")

    def dumps():
        title = "Why did the Hanseatic League stop trading in salted herring after 14{:02}?"
        posts = [
            {"id": f"p{n}", "subreddit": "Fish", "title": title.format(n), "score": 9} for n in range(20)
        ]
        comments = [
            {"id": f"c{n}x{score}", "link_id": f"t3_p{n}", "parent_id": f"t3_p{n}", "body": f"Tax {score}."}
            | {"score": score}
            for n in range(20)
            for score in (1, 20)
        ]
        for name, rows in (("submissions.zst", posts), ("comments.zst", comments)):
            Path(name).write_bytes(zstandard.compress("\n".join(map(json.dumps, rows)).encode()))

    def training_data():
        models("base")
        documents("documents")
        for name in ("questions.csv", "answers.csv"):
            write_table(name, ROWS)
        write_table("poor.csv", [row | {"answer": "Nobody"} for row in ROWS])
        write_table("general.jsonl", [{"text": "Rain falls from clouds."}])
        write_table(
            "labelled.csv", [{"text": row["question"], "label": "ab"[n % 2]} for n, row in enumerate(ROWS)]
        )
        write_table(
            "pairs.jsonl", [{"prompt": x["question"], "chosen": x["answer"], "rejected": "No"} for x in ROWS]
        )

    steps = {
        "README": [fine_tune],
        "check": [fine_tune],
        "curation": [lambda: runs("base", "tuned", "RUN"), lambda: documents("docs"), dumps],
        "guides": [fine_tune, export],
        "judging": [lambda: runs("base", "tuned")],
        "leaderboard": [lambda: harness.evaluate("short_qa", "reference", data=ROWS)],
        "models": [export],
        "statistics": [lambda: runs("BASE", "TUNED")],
        "studies": [lambda: shutil.copytree(PROJECT / "examples", "examples")],
        "training": [training_data],
    }
    return lambda page: [step() for step in steps.get(page.stem, ())]


QUICK = ("data", "leaderboard", "matching")
# The tests of plugins run these two pages, and check their results too.
ELSEWHERE = ("plugins", "python-api")
PAGES = [
    pytest.param(page, id=page.stem, marks=() if page.stem in QUICK else pytest.mark.slow)
    for page in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md")))
    if page.stem not in ELSEWHERE and any(examples(page))
]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_as_written(page, users_files):
    users_files(page)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "BASE": "base", "TUNED": "tuned"}
    for kind, code in examples(page):
        if kind not in ("sh", "python"):
            Path(kind).write_text(code, encoding="utf-8")
            continue
        python = [sys.executable, "-c", TRAINER + code if code.startswith("trainer =") else code]
        command = ["bash", "-c", SHELL + code] if kind == "sh" else python
        done = subprocess.run(command, env=environment, input="\n", capture_output=True, text=True)
        print(code, done.stdout, done.stderr[-3000:], sep="\n")
        assert done.returncode == 0, code
