import subprocess
import sys
from pathlib import Path

import pytest

import harness


@pytest.mark.parametrize(
    ("extra", "advice"),
    [
        (["--task", "short_qq"], '"short_qa"'),
        (["-T", "max_token=3"], '"max_tokens"'),
        (["-T", "max_tokens=many"], "a whole number"),
        (["-T", "max_tokens"], "key=value"),
        (["-T", "scorers=tuchy"], '"touchy"'),
        (["-T", "primary=acuracy"], '"accuracy"'),
        (["-T", "samples=3"], "temperature"),
        (["-T", "scorers=expected_logprob"], "does not ask for"),
        (["-M", "sufix=a"], '"suffix"'),
        (["--model", "answer:x.csv"], '"answers"'),
        (["--model", "answers:absent.csv"], "absent.csv"),
        (["--limit", "0"], "1 or more"),
        (["-T", "temperature=inf"], "0 or more"),
        (["-T", "temperature=1", "-T", "samples=1000000000"], "limit of 2,000,000"),
        (["-T", "max_tokens=" + "[" * 50_000], "a whole number"),
        (["-T", "instruction=caf\udce9"], "not UTF-8"),
        (["--shots", "10"], "Lower --shots"),
        (["--limt", "3"], "--limit"),
        (["--task", "quiz.csv"], "--data quiz.csv"),
        (["--runs", "quiz.csv"], "is a file"),
    ],
)
def test_bad_input_gets_one_line_before_any_model_is_asked(parrot, extra, advice):
    result = parrot(*extra)
    assert (result.status, result.out, result.asked) == (2, "", [])
    assert result.err.count("\n") == 1
    assert advice in result.err
    assert not list(Path().glob("runs/*/manifest.json"))


def test_what_a_model_cannot_do_is_said_before_any_task_starts(parrot, quiz):
    quiz.write_text("question,expected,text\nWho?,Nero,Some text.")
    result = parrot("--task", "perplexity")
    assert (result.status, result.asked) == (2, [])
    assert "can't give log-probabilities" in result.err


def prompts(result):
    return [prompt["prompt"] for prompt in result.json["previews"][0]["prompts"]]


def test_a_dry_run_shows_prompts_and_stores_nothing(parrot):
    result = parrot("--dry-run")
    assert prompts(result)[0].endswith("Question: Say 100\nAnswer:")
    assert (result.asked, Path("runs").exists()) == ([], False)


def test_an_item_never_sees_itself_or_its_duplicate_as_a_shot(parrot, quiz):
    quiz.write_text("question,expected\nWho won?,Rome\nWho lost?,Carthage\nWhen?,146 BC\n  who WON,Rome")
    first = prompts(parrot("--shots", 2, "--dry-run"))[0]
    assert "Rome" not in first
    assert "Carthage" in first
    assert "146 BC" in first


def test_shots_come_in_order_from_their_own_file(parrot):
    Path("train.csv").write_text("question,expected\nOne?,1\nTwo?,2\nThree?,3")
    first = prompts(parrot("--shots", 2, "-T", "shots_data=train.csv", "--dry-run"))[0]
    assert first.endswith(
        "Question: One?\nAnswer: 1\n\nQuestion: Two?\nAnswer: 2\n\nQuestion: Say 100\nAnswer:"
    )


@pytest.fixture
def task_file(tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    (folder / "capitals.csv").write_text("Land,Stadt\nFrance,Paris\nPeru,Lima")
    path = folder / "capitals.yaml"
    path.write_text(
        "task: short_qa\ndata: capitals.csv\ncolumns: {expected: Stadt}\n"
        "template: 'Capital of {{ Land }}?'\nshots: 1\n"
    )
    return path


def test_a_task_file_needs_no_python(cli, task_file):
    [run] = harness.evaluate(task_file, "reference")
    assert (run.task, run.metrics["accuracy"].value) == ("capitals", 1)
    assert run.items()[0].prompt.endswith(
        "Capital of Peru?\nAnswer: Lima\n\nQuestion: Capital of France?\nAnswer:"
    )


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("shots:", "shot:", '"shots"'),
        ("task:", "tsak:", '"task"'),
        ("shots: 1", "shots: 1\nshots: 0", "repeats"),
        ("shots: 1", "\tshots: 1", "line 5"),
        ("Land }}", "Lnad }}", "Land"),
        ("Land }}", "Land.__class__.__mro__ }}", "template"),
        ("shots: 1", "a: &a [*a, *a]", "Make it simpler"),
        pytest.param("shots: 1", "a: " + "[" * 500_000, "32 levels", id="deep"),
    ],
)
def test_a_fault_in_a_task_file_is_named(cli, task_file, old, new, advice):
    task_file.write_text(task_file.read_text().replace(old, new))
    result = cli("eval", "--task", task_file, "--model", "reference")
    assert result.status == 2
    assert advice in result.err


def outputs(quiz, text, **options):
    Path("out.csv").write_text(text)
    [run] = harness.evaluate("short_qa", "answers:out.csv", data=quiz, **options)
    return run, [item.output for item in run.items()]


def test_saved_answers_match_by_id_in_any_order_and_a_missing_one_fails(cli, quiz):
    run, found = outputs(quiz, "id,output\nq2,c\nq0,a", first=3)
    assert (found, run.summary.failed) == (["a", None, "c"], 1)


def test_saved_answers_match_by_order_and_an_empty_one_scores_zero(cli, quiz):
    run, found = outputs(quiz, "output\n100\n\n102", first=3)
    assert (found, run.summary.no_answer, run.complete) == (["100", "", "102"], 1, True)
    assert run.metrics["accuracy"].value == pytest.approx(2 / 3)


def test_saved_answers_of_another_length_are_not_matched_by_order(cli, quiz):
    with pytest.raises(harness.InputError, match="2 answers for 10 items"):
        outputs(quiz, "output\na\nb")


def test_answers_numbered_from_0_go_by_their_numbers(cli, quiz):
    quiz.write_text("question,expected\nOne?,1\nTwo?,2\nThree?,3")
    assert outputs(quiz, "id,output\n2,c\n0,a\n1,b")[1] == ["a", "b", "c"]
    assert outputs(quiz, "id,output\n3,c\n1,a\n2,b")[1] == ["a", "b", "c"]
    assert outputs(quiz, "id,output\n3.0,c\n1.0,a\n2.0,b")[1] == ["a", "b", "c"]
    assert outputs(quiz, "id,output\nx,a\ny,b\nz,c")[1] == ["a", "b", "c"]


def test_answers_to_items_past_the_limit_are_not_given_to_the_first(cli, quiz):
    quiz.write_text("question,expected\nOne?,1\nTwo?,2\nThree?,3")
    with pytest.raises(harness.InputError, match="No id"):
        outputs(quiz, "id,output\n3,c", first=1)


@pytest.mark.parametrize(
    "text",
    [
        "Question,output\nOne?,a\nThree?,c\nTwo?,b",
        "question,output\none?,a\nTHREE?,c\ntwo?,b",
        "id,prompt,output\n1,One?,a\n2,Three?,c",
    ],
)
def test_answers_that_a_sort_or_a_new_row_has_shifted_are_refused(cli, quiz, text):
    quiz.write_text("question,expected\nOne?,1\nTwo?,2\nThree?,3")
    with pytest.raises(harness.InputError, match="row 3 answers the question of item 3, but is matched with"):
        outputs(quiz, text)


def test_answers_to_another_test_of_the_same_length_are_refused(cli, quiz):
    quiz.write_text("question,expected\nOne?,1\nTwo?,2\nThree?,3")
    assert outputs(quiz, "prompt,output\nQ: One? A:,a\nQ: Two? A:,b\nQ: Thre? A:,c")[1] == ["a", "b", "c"]
    for text in (
        "question,output\nUn?,a\nDeux?,b\nTrois?,c",
        "prompt,output\nQ: Two?,b\nQ: One?,a\nQ: Three?,c",
    ):
        with pytest.raises(harness.InputError, match=r"row 2 has another .* than item 1"):
            outputs(quiz, text)


def test_samples_need_an_answer_each(cli, quiz):
    quiz.write_text("question,expected\nOne?,1\nTwo?,2")
    samples = {"task_options": {"samples": 2, "temperature": 1}}
    assert outputs(quiz, "output\na\nb\nc\nd", **samples)[1] == ["a", "b", "c", "d"]
    with pytest.raises(harness.InputError, match="each sample"):
        outputs(quiz, "output\na\nb", **samples)


def test_an_output_of_endless_brackets_is_only_a_wrong_answer(cli, quiz):
    reply = "[" * 300 + "]" * 300
    run, found = outputs(quiz, f"output\n{reply}", first=1)
    assert (found, run.complete) == ([reply], True)


def test_two_copies_of_an_answers_file_have_different_short_ids(cli, quiz):
    for name in "ab":
        Path(f"{name}.csv").write_text("output\n100")
    runs = harness.evaluate("short_qa", ["answers:a.csv", "answers:b.csv"], data=quiz, first=1)
    assert [harness.find_run(run.id[:10]).model for run in runs] == ["answers:a.csv", "answers:b.csv"]


def test_a_task_file_keeps_words_that_yaml_would_read_as_flags_or_numbers(cli):
    Path("rows.csv").write_text("text,label\nRain,no\nSun,yes\nSpy,007")
    Path("mine.yaml").write_text("task: classify\ndata: rows.csv\nlabels: [yes, no, 007]\nchat: no\nfirst: 2")
    [run] = harness.evaluate("mine.yaml", "reference")
    assert [item.output for item in run.items()] == ["no", "yes"]
    assert "yes, no, 007." in run.items()[0].prompt


@pytest.mark.parametrize(("start", "said"), [("It was", True), ("17", False)])
def test_short_qa_says_that_it_leaves_out_an_answers_start(cli, quiz, start, said):
    quiz.write_text(f"question,Answer start,expected\nWho?,{start},Nero")
    result = cli("eval", "--task", "short_qa", "--data", quiz, "--model", "reference")
    assert (result.status, "askhist_cloze" in result.err) == (0, said)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--task askhist_cloze --model reference -T primary=logprob", "primary metric logprob"),
        ("--task askhist_cloze --model reference -T only_scorers=expected_logprob", "primary metric logprob"),
        ("--task style --model answers:out.csv --first 1 -T scorers=overlap", "needs expected answers"),
        ("--task style --model out.csv", "answers:out.csv"),
    ],
)
def test_a_run_that_could_give_no_verdict_is_not_started(cli, arguments, advice):
    Path("out.csv").write_text("output\nHannibal")
    result = cli("eval", *arguments.split())
    assert (result.status, advice in result.err, Path("runs").exists()) == (2, True, False)


def test_silence_on_a_chinese_question_gets_no_english_grade(cli):
    Path("out.csv").write_text("question,output\n首都是哪里？,北京。\n为什么？,", encoding="utf-8")
    [run] = harness.evaluate("style", "answers:out.csv", data="out.csv")
    assert "grade" not in run.metrics


def test_reasoning_is_no_part_of_an_answer_and_an_unclosed_block_is_counted_as_none(cli, quiz):
    quiz.write_text("question,expected\nSix sevens?,42\nSeven sixes?,42")
    text = 'output\n"<think>a\n\nb</think>42\n\n7"\n<think>It is 42'
    run, found = outputs(quiz, text, task_options={"stop": ["\n\n"]})
    assert (found, run.metrics["accuracy"].value, run.summary.no_answer) == (["42", ""], 0.5, 1)


def test_two_items_with_one_prompt_keep_their_own_saved_answers(cli, quiz):
    quiz.write_text("question,expected\nWho?,Nero\nWho?,Nero")
    assert outputs(quiz, "output\nNero\nOtho")[1] == ["Nero", "Otho"]
    assert outputs(quiz, "output\nOtho\nNero")[1] == ["Otho", "Nero"]


def test_scoring_saved_answers_imports_no_model_library(cli):
    script = (
        "import sys, harness; harness.evaluate('askhist_cloze', 'answers:out.csv', first=1);"
        "assert not {'torch', 'transformers', 'scipy.stats', 'pandas'} & set(sys.modules)"
    )
    Path("out.csv").write_text("output\nHannibal")
    subprocess.run([sys.executable, "-c", script], check=True)
    assert harness.list_runs()[0].metrics["accuracy"].value == 1


def test_a_folder_with_a_document_that_would_be_passed_over_is_refused(cli):
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("One.")
    Path("texts/b.html").write_text("<p>Two.</p>")
    result = cli("eval", "--task", "perplexity", "--data", "texts", "--model", "reference")
    assert result.status == 2
    assert "b.html is not plain text" in result.err
