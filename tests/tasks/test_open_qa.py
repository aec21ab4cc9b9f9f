import itertools

import numpy as np
import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer

import harness
from harness.planning import plan
from harness.scorers.similarity import DEFAULT_EMBEDDER

SMALL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def pairs(run):
    """Scores each reply against its reference."""

    def score(replies, references, task="open_qa", **options):
        return run(
            task, [{"question": "Say it.", "expected": [each]} for each in references], replies, **options
        )

    return score


def test_english_bleu_and_rouge_equal_the_usual_libraries(pairs, public_data, lines):
    verses = lines(public_data / "similarity/mark1.jsonl")
    replies, references = ([verse[name] for verse in verses] for name in ("bbe", "kjv"))
    result = pairs(replies, references, only_scorers="overlap")
    assert result.metrics["bleu4"] == pytest.approx(sacrebleu.corpus_bleu(replies, [references]).score / 100)
    theirs = list(map(RougeScorer(["rouge1", "rougeL"]).score, references, replies))
    for name in ("rouge1", "rougeL"):
        assert result.scores(name) == pytest.approx([each[name].fmeasure for each in theirs])


def test_chinese_bleu_equals_sacrebleus(run, public_data, lines):
    data = public_data / "general/alpaca_zh.jsonl"
    references = [row["output"] for row in lines(data)]
    replies = [text[: len(text) * 2 // 3] + "就是这样。" for text in references]
    bleu = sacrebleu.corpus_bleu(replies, [references], tokenize="zh")
    assert run("soae_qa", data, replies, only_scorers="overlap").metrics["bleu4"] == pytest.approx(
        bleu.score / 100
    )


def test_identical_chinese_scores_in_full_and_an_empty_reply_scores_0(pairs):
    text = "国有资产属于国家所有。"
    assert pairs([text], [text], "soae_qa", only_scorers="overlap").metrics["bleu4"] == pytest.approx(1)
    result = pairs([text, "北京。", ""], [text, "北京", text], "soae_qa", only_scorers="overlap")
    assert result.scores("rouge1") == result.scores("rougeL") == [1, 1, 0]


def test_tfidf_equals_scikit_learns_and_jaccard_counts_shared_words(pairs):
    references = ["grace is love unearned", "love is patient love is kind"]
    replies = ["Love is love, patient.", "grace is kind"]
    result = pairs(replies, references, only_scorers="tfidf,jaccard")
    vectors = TfidfVectorizer().fit(references).transform
    assert result.scores("tfidf") == pytest.approx((vectors(replies) @ vectors(references).T).diagonal())
    assert result.scores("jaccard") == [2 / 5, 2 / 5]


def test_an_instruction_sets_answer_is_never_split_into_alternatives(run):
    rows = [{"instruction": "Write it.", "input": "", "output": text} for text in ("P(A|B)", "[1, 2]")]
    assert [item["expected"] for item in run("soae_qa", rows, only_scorers="overlap").items] == [
        ["P(A|B)"],
        ["[1, 2]"],
    ]


@pytest.mark.parametrize(
    ("file", "embedder", "published"),
    [
        ("sts16", SMALL, 0.7899),
        ("sts17_es-en", SMALL, 0.1631),
        ("sts17_es-en", DEFAULT_EMBEDDER, 0.8444),
        pytest.param("sts16", "sentence-transformers/all-mpnet-base-v2", 0.8003, marks=pytest.mark.slow),
    ],
)
def test_similarity_has_the_published_correlation_with_people(
    pairs, public_data, lines, file, embedder, published
):
    rows = lines(public_data / f"similarity/{file}.jsonl")
    first, second, people = ([row[name] for row in rows] for name in ("sentence1", "sentence2", "score"))
    ours = pairs(first, second, only_scorers="similarity", embedder=embedder).scores("similarity")
    assert spearmanr(ours, people).statistic == pytest.approx(published, abs=2e-4)


def test_translations_of_a_chapter_are_nearer_to_each_other_than_to_another_text(pairs, public_data, lines):
    verses = lines(public_data / "similarity/mark1.jsonl")
    chapters = [" ".join(verse[name] for verse in verses) for name in list(verses[0])[3:]]
    sermon = min((public_data / "sermons/spurgeon").iterdir()).read_text()[:5000]
    compared = [*itertools.combinations(chapters, 2), *((chapter, sermon) for chapter in chapters)]
    scores = pairs(*map(list, zip(*compared, strict=True)), only_scorers="similarity").scores("similarity")
    assert len(chapters) == 6
    assert min(scores[:15]) > max(scores[15:])


def test_what_stands_past_the_embedders_window_counts(pairs):
    start = "The harbour lay calm under a grey sky that morning. " * 30
    ends = [
        "Interest rates and inflation worry the central bank. " * 30,
        "Bake the cake with eggs and flour. " * 30,
    ]
    replies = [start + ends[0], start + ends[1], " "]
    scores = pairs(replies, [start + ends[0]] * 3, only_scorers="similarity", embedder=SMALL).scores(
        "similarity"
    )
    np.testing.assert_allclose([scores[0], scores[2]], [1, 0], atol=1e-6)
    assert scores[1] < 0.8


CALL = {
    "role": "assistant",
    "tool_calls": [{"function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}],
}
ASKS = {"role": "user", "content": "Is it cold in Oslo?"}


@pytest.mark.parametrize(
    ("task", "rows", "scorers"),
    [
        ("open_qa", [{"question": "A?", "expected": "Lima"}], ["correctness", "similarity", "overlap"]),
        ("sermon_qa", [{"question": "A?", "expected": "Lima"}], ["similarity", "correctness"]),
        ("soae_qa", [{"question": "A?", "expected": "Lima"}], ["overlap", "correctness"]),
        ("short_qa", [{"question": "A?", "expected": "Lima"}], ["match", "squad"]),
        (
            "short_qa",
            [{"question": "A?", "expected": "We do not ship any parcels to Peru."}],
            ["match", "correctness", "squad"],
        ),
        ("open_qa", [{"turns": ["Write a poem.", "Shorten it."], "category": "writing"}], ["style"]),
        ("open_qa", [{"question": "A?", "context": "Lima is in Peru."}], ["faithfulness"]),
        ("open_qa", [{"question": "A?", "rubric": "Mentions Lima"}], ["rubric"]),
        ("open_qa", [{"messages": [ASKS, CALL]}], ["tool_call"]),
        ("short_qa", [{"messages": [ASKS, CALL]}], ["tool_call"]),
    ],
)
def test_the_scorers_follow_from_the_data(tmp_path, task, rows, scorers):
    [job] = plan(task, lambda text: "", data=rows, runs=tmp_path).jobs
    assert [each.record.name for each in job.scorers] == scorers


def test_a_sample_may_hold_none_of_the_rows_that_have_a_reference(run):
    rows = [
        {"turns": ["Write a poem.", "Shorten it."]},
        {"turns": ["1+1?", "And 1?"], "reference": ["2", "3"]},
    ]
    assert "correctness" not in run("open_qa", rows, ["A poem.", "3"], first=1).metrics
    assert run("open_qa", rows, ["A poem.", "3"]).metrics["correctness"] == 1


def test_tool_calls_and_text_references_share_one_primary_metric(run):
    answers = {"role": "assistant", "content": "Yes"}
    rows = [{"messages": [ASKS, CALL]}, {"messages": [ASKS, answers]}]
    assert run("open_qa", rows).scores("correctness") == [1, 1]
    assert run("short_qa", rows, ["Yes", "Yes"]).scores("accuracy") == [0, 1]


@pytest.mark.parametrize(
    "rows",
    [
        [{"question": "A?", "Anwser": "a"}],
        [{"question": "A?", "answer": "a"}, {"question": "B?", "answer": ""}],
    ],
)
def test_a_misnamed_or_blank_reference_is_not_taken_for_data_without_references(run, rows):
    with pytest.raises(harness.InputError, match=r"Anwser|line 2"):
        run("open_qa", rows)
