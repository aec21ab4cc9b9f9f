import statistics

import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import chi2_contingency

SHORT, LONG = "We row home. ", "We row home at dusk, tired and very wet. "


@pytest.mark.parametrize(
    ("answers", "grade", "seconds"),
    [("base", (14.34, 2.41), (24.10, 10.37)), ("tuned", (13.35, 3.94), (38.75, 15.06))],
)
def test_grade_and_reading_time_are_those_of_the_papers_table(run, public_data, answers, grade, seconds):
    folder = public_data / "askhistorians"
    result = run("style", folder / "questions.jsonl", f"answers:{folder}/answers_{answers}.jsonl")
    for name, published in {"grade": grade, "reading_time": seconds}.items():
        measured = (result.metrics[name], statistics.pstdev(result.scores(name)))
        assert measured == pytest.approx(published, abs=0.005)


def test_stylometry_has_scipys_distance_and_test(run, tmp_path):
    (tmp_path / "corpus.txt").write_text(SHORT * 10 + LONG * 40)
    replies = [SHORT * 20, SHORT * 10 + LONG * 10]
    result = run(
        "style", [{"question": "A?"}, {"question": "B?"}], replies, reference=tmp_path / "corpus.txt"
    )
    assert result.metrics["sentence_length"] == (30 * 3 + 10 * 9) / 40
    assert result.metrics["sentence_length_distance"] == pytest.approx(jensenshannon([30, 10], [10, 40], 2))
    test = chi2_contingency([[30, 10], [10, 40]], correction=False)
    assert result.report("Chi-square").rows[0][1:] == pytest.approx([test.statistic, 1, test.pvalue])


def test_a_corpus_counts_by_its_contents(run, tmp_path):
    def scorer(name, text):
        (tmp_path / name).write_text(text)
        result = run("style", [{"question": "A?"}], [SHORT], reference=tmp_path / name)
        return result.run.manifest.task.scorers[0].fingerprint

    assert scorer("a.txt", LONG) == scorer("b.txt", LONG) != scorer("a.txt", SHORT)


def test_reference_answers_stand_as_a_contestant(run):
    assert run("style", [{"question": "How?", "answer": SHORT}]).items[0]["output"] == SHORT.strip()


def test_chinese_has_sentence_lengths_and_no_english_grade(run):
    result = run("style", [{"question": "什么是国有资产？"}], ["国家出资。形成权益。"])
    assert (result.summary.primary, result.metrics["sentence_length"]) == ("sentence_length", 4)
    assert "grade" not in result.metrics
