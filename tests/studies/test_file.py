import copy
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness


def accuracies(result):
    return {run["model"]: run["metrics"]["accuracy"]["value"] for run in result.json["runs"]}


def test_a_study_finds_its_files_beside_it_and_ends_with_verdicts_and_a_page(cli, write, quiz):
    result = cli("study", write("s.yaml", quiz), "--json")
    assert result.status == 0
    assert accuracies(result) == {"Old": pytest.approx(2 / 12), "New": 1}
    [comparison] = result.json["comparisons"]
    # Ten gained and none lost: the exact two-sided sign test.
    assert (comparison["verdict"], comparison["p"]) == ("better", pytest.approx(2 / 2**10))
    assert "better" in Path(result.json["report"]).read_text(encoding="utf-8")


def test_a_path_on_the_command_line_starts_at_the_working_folder(cli, write, quiz):
    Path("quiz.jsonl").write_text('{"question": "Where?", "expected": "Paris"}\n' * 12)
    result = cli("study", write("s.yaml", quiz), "--set", "questions=quiz.jsonl", "--json")
    assert accuracies(result) == {"Old": pytest.approx(10 / 12), "New": 0}


def test_a_dollar_on_the_command_line_is_no_reference(cli, write, quiz):
    Path("$limit.jsonl").write_text('{"question": "Where?", "expected": "Paris"}\n' * 12)
    assert cli("study", write("s.yaml", quiz), "--set", "questions=$limit.jsonl", "--dry-run").status == 0


def test_a_variable_with_no_default_passes_a_dry_run_and_stops_a_real_one(cli, write, quiz):
    quiz["variables"]["questions"] = None
    file = write("s.yaml", quiz)
    assert cli("study", file, "--dry-run", "--json").json["unset"] == ["questions"]
    result = cli("study", file)
    assert (result.status, "--set questions=" in result.err) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["project"]


def test_an_entry_that_is_left_out_takes_its_comparisons_with_it(cli, write, quiz):
    quiz["variables"]["extra"] = False
    quiz["contestants"]["Extra"] = {"if": "$extra", "model": "answers:new.jsonl"}
    quiz["tasks"]["More"] = {"if": "$extra", **quiz["tasks"]["Quiz"]}
    quiz["comparisons"] = {
        "Both": {"scores": ["Quiz", "More"]},
        "Its task": {"scores": "More"},
        "Its contestant": {"scores": "Quiz", "contestants": "Extra"},
    }

    def planned(*arguments):
        plan = cli("study", write("s.yaml", quiz), "--dry-run", "--json", *arguments).json["plan"]
        return [step["name"] for step in plan]

    assert planned() == ["Quiz", "Old", "New", "Both"]
    assert planned("--set", "extra=yes") == ["Quiz", "More", "Old", "New", "Extra", *quiz["comparisons"]]


def test_failed_items_give_status_1_and_still_a_report(cli, write, quiz):
    write("new.jsonl", [{"id": str(n), "output": "1900"} for n in range(1, 12)])
    result = cli("study", write("s.yaml", quiz))
    assert (result.status, "1 of 12 items failed" in result.err) == (1, True)
    assert "incomplete" in next(Path("site").glob("study-*.html")).read_text(encoding="utf-8")


SFT = {"train": "sft", "model": "some/model", "data": "quiz.jsonl"}
FAULTS = [
    ({"contestents": {}}, 'Did you mean "contestants"?'),
    ({"tasks": ["Quiz"]}, "with no dash"),
    ({"tasks": {}}, "It has no tasks"),
    ({"tasks": {"Quiz": "shortqa"}}, 'tasks: Quiz: Unknown task "shortqa"'),
    ({"tasks": {"Quiz": {"taks": "short_qa"}}}, 'Did you mean "task"?'),
    ({"tasks": {"Quiz": {"task": "short_qa", "data": "hf:a/b", "limt": 3}}}, 'Did you mean "limit"?'),
    ({"tasks": {"Quiz": {"task": "short_qa", "data": "hf:a/b", "limit": 0}}}, "Give 1 or more"),
    ({"tasks": {"Quiz": {"task": "short_qa", "embedder": "x"}}}, 'Unknown key "embedder"'),
    ({"tasks": {"Quiz": {"task": "short_qa", "data": "quizz.jsonl"}}}, "quiz.jsonl"),
    ({"tasks": {"Quiz": {"task": "short_qa", "data": "$question"}}}, 'Did you mean "$questions"?'),
    ({"tasks": {"Quiz": {"task": "perplexity", "data": "bundled:sermon"}}}, 'Did you mean "sermons"?'),
    ({"variables": {"questions": "$limit", "limit": "$questions"}}, "uses the variable"),
    ({"contestants": {"Old": "./nowhere"}}, "nowhere"),
    ({"contestants": {"Old": "answers:nowhere.csv"}}, "nowhere.csv"),
    ({"contestants": {"Old": {"model": "a/b", "tasks": "Quizz"}}}, 'Did you mean "Quiz"?'),
    ({"contestants": {"Old": {"model": "a/b", "model_options": {"revison": 1}}}}, '"revision"?'),
    ({"contestants": {"Old": {"model": "a/b", "rag": "."}}}, "corpus"),
    ({"stages": {"sft": {**SFT, "train": "stf"}}}, 'Did you mean "sft"?'),
    ({"stages": {"sft": {**SFT, "data": "hf:a/b", "epoch": 2}}}, 'Did you mean "epochs"?'),
    ({"stages": {"sft": {**SFT, "replay": "hf:a/b", "data": "quizz.jsonl"}}}, "quiz.jsonl"),
    ({"stages": {"dpo": {**SFT, "train": "dpo"}}}, "chosen"),
    ({"stages": {"sft": {**SFT, "model": "$later"}, "later": SFT}}, 'earlier step "$later"'),
    ({"stages": {"sft": {**SFT, "model": "openai:gpt"}}}, "no weights here to train"),
    ({"stages": {"limit": SFT}}, "also the name of a variable"),
    ({"stages": {"../up": SFT}}, "small letters"),
    ({"data": {"c": {"corpus": "quiz.jsonl", "chunk_token": 9}}}, 'Did you mean "chunk_tokens"?'),
    ({"data": {"c": {"redit": "quiz.jsonl"}}}, 'Did you mean "reddit"?'),
    ({"comparisons": {"A": {"scores": "Quizz"}}}, 'comparisons: A: Unknown task "Quizz"'),
    ({"comparisons": {"A": {"scores": {"task": "Quiz", "metric": "acuracy"}}}}, '"accuracy"?'),
    ({"comparisons": {"A": {"scores": {"task": "Quiz", "group": "STEM"}}}}, 'Unknown group "STEM"'),
    ({"comparisons": {"A": {"scores": "Quiz", "contestants": ["Old", "Neww"]}}}, 'Did you mean "New"?'),
    ({"comparisons": {"A": {"grid": "Quiz", "taught_by": "New"}}}, "New is no round"),
    ({"comparisons": {"A": {"judge": "a/b", "task": "Quiz", "method": "replly"}}}, '"reply"?'),
    (
        {"tasks": {"Q": "perplexity"}, "comparisons": {"A": {"judge": "a/b", "task": "Q"}}},
        "no written answers",
    ),
    ({"dtype": "bfloat61"}, 'Did you mean "bfloat16"?'),
]


@pytest.mark.parametrize(("change", "told"), FAULTS, ids=[told for _, told in FAULTS])
def test_a_dry_run_names_a_fault_in_one_line(cli, write, quiz, change, told):
    result = cli("study", write("s.yaml", quiz | change), "--dry-run")
    assert result.status == 2
    [line] = result.err.splitlines()
    assert told in line


def test_a_misspelt_variable_is_named(cli, write, quiz):
    assert 'Did you mean "limit"?' in cli("study", write("s.yaml", quiz), "--set", "limt=3").err


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


ODD = st.sampled_from([None, "", 0, -1, 2.5, True, "x", "$", "$rounds", "$sft", [], [[]], [1], {}, {1: None}])


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_value_in_any_place_is_planned_or_refused(write, quiz, data):
    rows = {"task": "Quiz", "data": "quiz.jsonl", "limit": 3, "where": {"expected": 1900}, "verbatim": True}
    study = copy.deepcopy(quiz) | {
        "data": {"c": {"corpus": ["quiz.jsonl"]}, "rounds": {"rounds": "$c", "count": 2, "size": 1}},
        "stages": {
            "sft": {**SFT, "data": [rows], "replay": "quiz.jsonl", "model_options": {}},
            "dap": {"train": "dap", "model": "$sft", "rounds": "$rounds"},
        },
        "comparisons": {
            "A": {"domain": [{"task": "Quiz", "metric": ["f1"]}], "general": "Quiz", "contestants": ["Old"]},
            "B": {"grid": "Quiz", "taught_by": "Round"},
            "C": {"judge": "a/b", "task": "Quiz", "rubric": "Be right.", "model_options": {}},
        },
    }
    study["contestants"]["Round"] = {"rounds": "$dap", "rag": "$c", "rag_passages": 2, "tasks": ["Quiz"]}
    *way, last = data.draw(st.sampled_from([*places(study)][1:]))
    part = study
    for key in way:
        part = part[key]
    part[last] = data.draw(ODD)
    try:
        outcome = harness.study(write("s.yaml", study), dry_run=True).title
    except harness.InputError as error:
        outcome = str(error)
    assert len(outcome.splitlines()) == 1


def test_all_six_examples_pass_a_dry_run_without_torch_the_hub_or_any_writing(examples, tmp_path):
    script = (
        "import sys; from harness.cli.main import main\n"
        "statuses = [main(['study', file, '--dry-run']) for file in sys.argv[1:]]\n"
        "print(statuses, 'torch' in sys.modules, 'huggingface_hub' in sys.modules)"
    )
    command = [sys.executable, "-c", script, *examples.glob("*.yaml")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.splitlines()[-1] == f"{[0] * 6} False False"
    assert not list(tmp_path.iterdir())


def test_names_and_labels_that_yaml_would_retype_stay_as_written(cli):
    Path("d.csv").write_text("text,label\ngood,yes\nbad,no\n")
    Path("s.yaml").write_text(
        "variables: {more: no}\n"
        "tasks:\n"
        "  T: {task: classify, data: d.csv, labels: [yes, no], instruction: 007, temperature: 0.50}\n"
        "contestants:\n"
        "  No: gpt2\n  1.10: gpt2\n  1.1: gpt2\n  More: {model: gpt2, if: $more}\n"
    )
    plan = cli("study", "s.yaml", "--dry-run", "--json").json["plan"]
    assert [step["name"] for step in plan] == ["T", "No", "1.10", "1.1", "Scores"]
    assert "labels=yes,no instruction=007" in plan[0]["does"]


def test_a_servers_own_fields_are_passed_on_as_written(write, quiz):
    from harness_plugins.studies.reading import read_study

    extra = {"Top-K": 5, "provider": {"data": "deny", "Sort-By": "price"}}
    quiz["contestants"]["New"] = {"model": "openai:m", "model_options": {"extra": extra}}
    study = read_study(Path(write("s.yaml", quiz)), {}, None)
    assert study.contestants["New"].options == {"extra": extra}


def many(text, count):
    return "[" + ",".join([text] * count) + "]"


SMALL = "\ntasks: {T: askhist_cloze}\ncontestants: {A: gpt2}\n"
TOO_MUCH = {
    "1 MiB": "#" * (2 << 20),
    "32 levels": "text: " + "[" * 40 + "]" * 40,
    "100,000 values or 32": "a0: &a0 x\n"
    + "".join(f"a{n + 1}: &a{n + 1} {many(f'*a{n}', 9)}\n" for n in range(9)),
    "fewer aliases": f"title: &a {'x' * 100_000}\ntext: {many('*a', 5000)}",
    "values or 10,000,000": f"variables: {{v: {many('x', 3000)}}}\ntext: {many('$v', 3000)}",
    "variables written out": f"variables: {{v: {'x' * 100_000}}}\ntext: {'$v ' * 100_000}",
    "1,000 entries": "variables:\n" + "".join(f"  v{n}: 1\n" for n in range(1001)),
    "1,000 measures": f"comparisons: {{C: {{scores: {{task: T, metric: &a {many('a', 99)}, group: *a}}}}}}",
}


@pytest.mark.parametrize("said", TOO_MUCH)
def test_a_file_past_a_limit_is_refused_in_one_line(cli, said):
    Path("s.yaml").write_text(TOO_MUCH[said] + SMALL)
    result = cli("study", "s.yaml", "--dry-run")
    assert (result.status, result.err.count("\n"), said in result.err) == (2, 1, True)


def test_a_study_in_another_encoding_runs_with_the_option_that_its_error_names(cli):
    Path("q.csv").write_text("question,answer\nOù est le café?,Orléans\n", "cp1252")
    Path("a.csv").write_text("output\nOrléans\n", "cp1252")
    Path("s.yaml").write_text(
        "title: Été\ntasks: {Q: {task: short_qa, data: q.csv}}\ncontestants: {A: 'answers:a.csv'}", "cp1252"
    )
    assert "--encoding" in cli("study", "s.yaml").err
    result = cli("study", "s.yaml", "--encoding", "cp1252", "--json")
    assert (result.json["title"], accuracies(result)) == ("Été", {"A": 1})
