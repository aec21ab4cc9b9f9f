"""How well retrieval did, and how far an answer keeps to its passages."""

from harness import Answer, Metric, Score, Scorer

"""The key in an item's data for those of its passages' sources that are the one its row names."""

_SHOWN = 20


def source_found(sent_with: str = "answer") -> Scorer:
    """With --rag: whether a passage that was sent is from the source that the row names."""

    def score(answer: Answer) -> Score:
        right = answer.item.right_sources
        if right is None:
            return Score({})
        return Score(
            {"source_found": any(passage.source in right for passage in answer.item.prompt.passages)}
        )

    return Scorer.each(score, "source_found", reads=sent_with)


def support() -> Scorer:
    """With --rag: the share of an answer's own content words that stand in its passages."""
    from harness_plugins.corpus.terms import content_words

    def score(answer: Answer) -> Score:
        prompt = answer.item.prompt
        given = content_words(f"{prompt.question}\n{prompt.answer_start}")
        said = {term: word for term, word in content_words(answer.text).items() if term not in given}
        if not said:
            return Score({})
        read = content_words("\n".join(passage.text for passage in prompt.passages))
        unsupported = [word for term, word in said.items() if term not in read]
        return Score(
            {"support": 1 - len(unsupported) / len(said)}, details={"unsupported": unsupported[:_SHOWN]}
        )

    return Scorer.each(score, Metric("support"))
