"""How an answer is written, alone and beside a reference corpus."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from harness.documents import read_documents
from harness.files import fingerprint
from harness.metrics import Metric
from harness.scorers.ideas import count_ideas
from harness.scorers.readability import grade, reading_time
from harness.scorers.stylometry import FEATURES, distributions, tables
from harness.scoring import Answer, Report, Score, Scorer
from harness.tables import Table
from harness.text import is_chinese, sentences, whole_words

_ALONE = (
    Metric("grade", "neither", bounds=(None, None)),
    Metric("reading_time", "neither", bounds=(0.0, None)),
    Metric("sentence_length", "neither", "ratio", bounds=(0.0, None)),
    Metric("word_length", "neither", "ratio", bounds=(0.0, None)),
)
_BESIDE_A_CORPUS = (
    *(Metric(f"{feature}_distance", "lower", "jensen_shannon", percent=False) for feature in FEATURES),
    Metric("idea_density", "neither", "ratio", bounds=(0.0, None)),
)


def style(reference: Path | None = None) -> Scorer:
    """School grade, reading time and lengths. With a `reference` corpus, also stylometry and idea density."""
    if reference is None:
        return Scorer.each(lambda answer: _alone(answer, sentences(answer.text)), *_ALONE)
    texts = sorted(document.text for document in read_documents(Table(reference)))

    @cache
    def corpus() -> tuple[dict[str, list[int]], tuple[int, int]]:
        split = [sentence for text in texts for sentence in sentences(text)]
        return distributions(split), count_ideas(each for each in split if not is_chinese(each))

    def score(answer: Answer) -> Score:
        split = sentences(answer.text)
        alone, counts = _alone(answer, split), distributions(split)
        # A formula sees nothing but sums of items' statistics, so each carries the reference's.
        stats = {f"{name}_distance": [*counts[name], *corpus()[0][name]] for name in FEATURES}
        if not is_chinese(answer.text):
            stats["idea_density"] = list(count_ideas(split))
        return Score(alone.values, stats={**alone.stats, **stats})

    def reports(answers: Sequence[Answer], scores: Sequence[Score]) -> list[Report]:
        theirs, their_ideas = corpus()
        ours = {name: _summed(scores, f"{name}_distance")[: len(theirs[name])] for name in FEATURES}
        ideas = {"answers": _summed(scores, "idea_density") or (0, 0), "reference": their_ideas}
        rows = [[name, count, size, count / size] for name, (count, size) in ideas.items() if size]
        density = Report("Idea density", ["text", "propositions", "words", "density"], rows)  # type: ignore[arg-type]
        return [*tables(ours, theirs), density] if rows else tables(ours, theirs)

    identity = {"reference": fingerprint(texts)}
    return Scorer.each(score, *_ALONE, *_BESIDE_A_CORPUS, identity=identity, reports=reports)


def _alone(answer: Answer, split: Sequence[str]) -> Score:
    """The grade's formulas mean nothing in Chinese, so there it is left out."""
    text, words = answer.text, whole_words(answer.text)
    # A reply with no words is in the language of its question.
    chinese = is_chinese(text if words else answer.item.prompt.question)
    return Score(
        {"reading_time": reading_time(text)} | ({} if chinese else {"grade": grade(text)}),
        stats={
            "sentence_length": (len(words), sum(bool(whole_words(each)) for each in split)),
            "word_length": (sum(map(len, words)), len(words)),
        },
    )


def _summed(scores: Sequence[Score], name: str) -> list[int]:
    rows = [score.stats[name] for score in scores if name in score.stats]
    return [int(sum(column)) for column in zip(*rows, strict=True)]
