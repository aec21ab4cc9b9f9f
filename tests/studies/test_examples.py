"""The shipped studies from end to end, with tiny models. The full forms have the most parts."""

import json
from pathlib import Path

import pytest

import harness
from harness.store.lineage import read_lineage
from harness.store.studies import Grid, read_study, study_files
from harness_tasks.bundled import DATA


@pytest.fixture
def run(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, **variables):
        studied = harness.study(examples / f"{name}.yaml", variables=variables, dtype="float32")
        assert not studied.failed
        text = studied.report.read_text(encoding="utf-8")
        assert "In the domain: what was gained" in text
        assert "Outside it: what was forgotten" in text
        assert "not run" not in text
        assert str(tmp_path) not in text
        return studied

    return run


@pytest.fixture(scope="module")
def classifier(tiny_model, tmp_path_factory):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder = tmp_path_factory.mktemp("classifier")
    AutoModelForSequenceClassification.from_pretrained(tiny_model(), pad_token_id=1).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny_model(), pad_token="<|end|>").save_pretrained(folder)
    return folder


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def parents(studied):
    return {name: Path(read_lineage(folder).parent.spec).name for name, folder in studied.models.items()}


def test_askhistorians_goes_from_dumps_to_a_judged_report(run, examples, write, tiny_model, classifier):
    posts, comments = [], []
    for row in rows_of(examples / "history/pairs.jsonl")[:12]:
        shared = {"subreddit": "AskHistorians", "author": "someone", "created_utc": 1}
        posts.append(
            {
                "id": row["id"],
                "title": f"A question from my history class: {row['prompt']}",
                "selftext": "",
                "score": 9,
                **shared,
            }
        )
        for side, score in {"chosen": 40, "rejected": 5}.items():
            thread = {"link_id": f"t3_{row['id']}", "parent_id": f"t3_{row['id']}", **shared}
            body = f"{row[side]} That is all that I can tell you about it."
            comments.append({"id": row["id"] + side, "body": body, "score": score, **thread})
    model = tiny_model(chat=True)
    studied = run(
        "askhistorians-full",
        dumps=[write("posts.jsonl", posts), write("comments.jsonl", comments)],
        model=model,
        judge=tiny_model(max_position_embeddings=4096),
        classifier=classifier,
        phi=tiny_model(),
        mistral="",
        pythia="",
        smart_filter="",
        sft_replay="bundled:general_instructions",
        dpo_replay=examples / "history/pairs.jsonl",
        steps=1,
        limit=2,
        max_tokens=4,
    )
    assert parents(studied) == {
        "sft": model.name,
        "dpo": "sft",
        "overfit": model.name,
        "phi_sft": tiny_model().name,
    }
    assert [(each.b, each.opinion.n) for each in studied.judgements] == [
        ("SFT + DPO", 2),
        ("Original answer", 2),
    ]
    behind = rows_of("studies/askhistorians-full/data/behind_the_test.jsonl")
    for item in studied.runs["Base"]["Cloze"].items():
        assert any(item.expected[0] in row["completion"] for row in behind)


@pytest.mark.slow
def test_sermons_marks_the_round_that_taught_each_answer(run, tiny_model, write, page):
    for sermon in sorted((DATA / "sermons").iterdir())[:4]:
        write(f"sermons/{sermon.name}", sermon.read_text(encoding="utf-8")[:300])
    model = tiny_model(chat=True)
    studied = run(
        "sermons-full",
        sermons="project/sermons",
        questions=write("questions.jsonl", rows_of(DATA / "sermon_questions.jsonl")[:8]),
        chatgpt="",
        gpt4="",
        model=model,
        embedder=tiny_model(),
        tokenizer=model,
        rounds=2,
        round_size=2,
        steps=1,
        limit=8,
        max_tokens=4,
    )
    assert parents(studied) == {"tuned-round-01": model.name, "tuned-round-02": "tuned-round-01"}
    assert {len(item.passages) for item in studied.runs["Tuned + two passages"]["Questions"].items()} == {2}
    [report] = map(read_study, study_files("runs"))
    [grid] = [table for section in report.sections for table in section.tables if isinstance(table, Grid)]
    # Those questions are on sermons 1, 4 and 2. The others are general, or on sermons that were left out.
    assert grid.marks == {"s01": "Round 1", "s05": "Round 2", "s08": "Round 1"}
    page.goto(studied.report.absolute().as_uri())
    assert page.locator("table.grid td.marked").count() == 3
    assert page.get_by_text("Wilcoxon").count()


@pytest.mark.slow
def test_soae_splits_its_good_rows_between_sft_and_kto(run, tiny_model):
    model = tiny_model(chat=True)
    sizes = {"examples": 5, "dap_steps": 1, "steps": 1, "limit": 2, "max_tokens": 4, "max_length": 1024}
    studied = run("soae-small", model=model, judge=model, **sizes)
    assert parents(studied) == {
        **dict.fromkeys(("dap", "dap_replay", "sft"), model.name),
        "dap_sft": "dap",
        "dap_replay_sft": "dap_replay",
        **dict.fromkeys(("kto", "kto_sft"), "dap_replay_sft"),
    }
    lineages = {name: read_lineage(folder) for name, folder in studied.models.items()}
    rows = {name: {each.role: each.rows for each in lineage.data} for name, lineage in lineages.items()}
    assert (rows["sft"], rows["kto"]) == ({"data": 12}, {"data": 3, "poor": 6})
    assert ("replay" in rows["dap"], "replay" in rows["dap_replay"]) == (False, True)
    assert [lineages[name].settings["mu"] for name in ("kto", "kto_sft")] == [0, 0.01]


def test_the_full_soae_form_reads_public_data_and_cmmlus_categories(examples, public_data):
    tables = {"classification": "classify_finfe", "extraction": "extract_cluener"}
    variables = {
        **{name: public_data / f"chinese/{file}_test.jsonl" for name, file in tables.items()},
        **{f"{name}_train": public_data / f"chinese/{file}_train.jsonl" for name, file in tables.items()},
        "qa": public_data / "chinese/qa_discfin.jsonl",
        "qa_train": "bundled:soae_qa_train",
        "documents": public_data / "chinese/laws",
        "general_texts": "bundled:general_zh_replay",
        "alpaca_zh": public_data / "general/alpaca_zh.jsonl",
        "poor": "bundled:soae_poor",
        "cmmlu": public_data / "cmmlu",
        "per_subject": 1,
    }
    studied = harness.study(examples / "soae-full.yaml", variables=variables, dry_run=True)
    sizes = {step.name: step.size for step in studied.plan if step.part in ("stages", "tasks")}
    assert (studied.unset, sizes["CMMLU"], sizes["dap"]) == ([], "67 items", "data 9")
    assert "read later" not in sizes.values()
